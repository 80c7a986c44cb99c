"""What the words in a file's or a folder's name say that it holds."""

import re
from enum import Enum


class Role(Enum):
    PHOTO = r"images?|imgs?|photos?|pictures?|frames?|rgb|sat|raw|inputs?|originals?"
    MASK = r"masks?|labels?|ann|annot|annotations?|gts?|groundtruths?|truths?|segs?|segmentations?|targets?"


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+|\d+")
_ROLES = {role: re.compile(role.value) for role in Role}
_FOR_SHOW = re.compile(r"colou?r(ed)?|inst|instances?|vi[sz]|overlay|preview|human|edges?")


def words_in(name: str) -> list[str]:
    """In lower case. A capital starts a word, and so does the end of CamVid's trainannot."""
    return [word.lower() for word in _WORD.findall(re.sub("(?<=[a-z])annot$", "_annot", name))]


def role_of(name: str) -> Role | None:
    """By the last word that tells: image_masks holds masks."""
    words = words_in(name)
    roles = [role for word in words for role, pattern in _ROLES.items() if pattern.fullmatch(word)]
    return (Role.MASK if Role.MASK in roles and words[-1] == "rgb" else roles[-1]) if roles else None


def less_role(name: str) -> str:
    return " ".join(word for word in words_in(name) if not role_of(word))


def is_for_show(name: str) -> bool:
    """Whether it names a map of instances, or a picture to look at, which often lie beside the masks."""
    return any(map(_FOR_SHOW.fullmatch, words_in(name)))

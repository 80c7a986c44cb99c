"""What a class's name says: its kind, and how a person would write it."""

import re
import tomllib
import unicodedata
from functools import cache
from pathlib import Path

from .classes import ClassInfo, Colour, Kind
from .classes.ade20k import ade20k_classes


def kind_of(name: str) -> Kind:
    """By the whole name, or by a whole synonym in a list such as "road, route". Never by a part of a name."""
    known = _known_kinds()
    return next((known[key] for key in map(name_key, name.split(",")) if key in known), Kind.UNKNOWN)


def named_class(id_: int, name: str, colour: Colour | None = None) -> ClassInfo:
    return ClassInfo(id_, name or None, kind_of(name), colour)


def name_key(name: str) -> str:
    """A name less its letter case and its choice of space, hyphen or underscore."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name)).strip(" .").casefold()


def plain_name(name: str) -> str:
    """A name fit for a sentence: "sky-other-merged" is sky, "wall-brick" is brick wall, "road, route" is road."""
    name = re.sub(r"(-other|-stuff)?(-merged)?$", "", name.partition(",")[0].strip(), count=1)
    return re.sub(r"^(wall|floor|ceiling)-(\w+)$", r"\2 \1", name).replace("_", " ").strip()


@cache
def _known_kinds() -> dict[str, Kind]:
    lists = tomllib.loads(Path(__file__).with_name("kinds.toml").read_text("utf-8"))
    kinds = {name_key(name): Kind[kind.upper()] for kind, names in lists.items() for name in names}
    return kinds | {name_key(info.name or ""): info.kind for info in ade20k_classes().by_id.values()}

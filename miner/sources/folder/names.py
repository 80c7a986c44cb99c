"""Which mask belongs to which photo, when their names differ; and which files are masks, when they lie together."""

import os
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from detecture.miner.imaging.levels import sampled
from detecture.miner.imaging.mask_files import read_mask
from detecture.miner.imaging.photos import LOSSY_SUFFIXES, SUFFIXES
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.imaging.sets import spread
from detecture.miner.sources.corpus import stem_of
from detecture.miner.sources.files.places import Keyed
from detecture.miner.sources.tree import File
from detecture.schemas import DetectureError

from .roles import Role, is_for_show, role_of, words_in

_ANY_ROLE = f"(?:{Role.PHOTO.value}|{Role.MASK.value})"
_LEADING_ROLE = re.compile(rf"(?:^|(?<=/)){_ANY_ROLE}(?:[ _.-]+|(?=\d)|$)(?=[^/]*$)", re.IGNORECASE)
_LAST_MASK_WORD = re.compile(rf"[ _.-]+(?:{Role.MASK.value})$", re.IGNORECASE)
_FLAT = 0.8  # in a mask, at least this share of pixels equal the one to their left


class _Endings(NamedTuple):
    photo: str
    mask: str

    def rank(self) -> tuple[bool, ...]:
        return not is_for_show(self.mask), role_of(self.mask) == Role.MASK, role_of(self.photo) == Role.PHOTO


def with_paired_keys(photos: Keyed, masks: Keyed) -> tuple[Keyed, Keyed]:
    """Keys less what keeps them from pairing: a first word such as img, and any ending that a side's files share."""
    photos, masks = _less_shared_words(photos, masks)
    known = _stems(photos)
    lone = known - _stems(masks)
    # Scenes may each have their own ending. One that says mask needs no others to share it.
    bare = [less_mask_word(key) if lone and stem_of(key) not in known else key for key, _ in masks]
    return photos, [(new if stem_of(new) in lone else key, file) for new, (key, file) in zip(bare, masks, strict=True)]


def less_mask_word(key: str) -> str:
    return _LAST_MASK_WORD.sub("", key)


def _less_shared_words(photos: Keyed, masks: Keyed) -> tuple[Keyed, Keyed]:
    enough = min(len(_stems(photos)), len(_stems(masks))) / 2
    if _matches(photos, masks) > enough:
        return photos, masks
    bare = [[(_LEADING_ROLE.sub("", key).rstrip("/") or key, file) for key, file in side] for side in (photos, masks)]
    for one, other in ((photos, masks), (bare[0], bare[1])):
        if endings := _best_endings(one, other, max(enough, _matches(photos, masks) + 1)):
            return _without(one, endings.photo), _without(other, endings.mask)
    return photos, masks


def beginnings(key: str) -> Iterator[str]:
    """The key up to each of its separators, longest first."""
    return (key[: found.start()] for found in reversed([*re.finditer(r"[ _./-]", key)]))


def _stems(files: Keyed, ending: str = "") -> set[str]:
    return {stem_of(key.removesuffix(ending)) for key, _ in files if key.endswith(ending)} - {""}


def _matches(photos: Keyed, masks: Keyed, photo_ending: str = "", mask_ending: str = "") -> int:
    return len(_stems(photos, photo_ending) & _stems(masks, mask_ending))


def _best_endings(photos: Keyed, masks: Keyed, least: float) -> _Endings | None:
    known = _stems(photos)
    stems = sorted(known)
    votes = Counter(one for mask in spread(sorted(_stems(masks)), 301) for one in _guesses(mask, stems, known))
    counts = {one: _matches(photos, masks, *one) for one, _ in votes.most_common(12)}
    good = [one for one, count in counts.items() if count >= max(least, 1 if _suits_one_pair(one) else 2)]
    if not good:
        return None
    best = max(good, key=lambda one: (one.rank(), counts[one], -len("".join(one))))
    for side, option in enumerate(("images", "masks")):
        for rival in good:
            is_other = not (rival[side].endswith(best[side]) or best[side].endswith(rival[side]))
            if is_other and rival.rank() == best.rank() and not role_of(best[side]) and counts[rival] == counts[best]:
                file = next(file for key, file in (photos, masks)[side] if key.endswith(best[side]))
                pattern = f"{file.name[: file.name.rfind('/') + 1]}*{best[side]}.*"
                raise DetectureError(
                    f"The {option} may be the files that end in {best[side]}, or those in {rival[side]}. "
                    f"Choose with a pattern, such as --{option} '{pattern}'."
                )
    return best


def _suits_one_pair(endings: _Endings) -> bool:
    """With no others to share them, only words are believed: sea is not the photo of seal, nor p_1 of p_2."""
    word = r"[ _.-].*[^\W\d_]" if all(endings) else r"[ _.-]|[A-Z]"
    return all(not ending or role_of(ending) or re.match(word, ending) for ending in endings)


def _guesses(mask: str, stems: list[str], known: set[str]) -> set[_Endings]:
    """What is left of a mask's stem and of the photos' stems that start most like it."""
    at = bisect(stems, mask)
    starts = [mask[:length] for length in range(1, len(mask) + 1) if mask[:length] in known]
    guesses = set()
    for photo in {*stems[max(at - 2, 0) : at + 2], *starts}:
        shared = "".join(one for one, _ in takewhile(lambda both: both[0] == both[1], zip(photo, mask, strict=False)))
        if shared not in (photo, mask):
            shared = re.sub(r"(?<=[\d _.-])[^\W\d_]+$", "", shared)  # _img and _ids share no i
        shared = shared.rstrip(" _.-")
        endings = _Endings(photo[len(shared) :], mask[len(shared) :])
        if shared and not (shared[-1].isdigit() and any(ending[:1].isdigit() for ending in endings)):
            guesses.add(endings)
    return guesses


def _without(files: Keyed, ending: str) -> Keyed:
    """A file that lacks the ending stays, unless it is another picture of a scene that has one."""
    chosen = [(key.removesuffix(ending), file) for key, file in files if key.endswith(ending)]
    keys = {key for key, _ in chosen}
    others = [(key, file) for key, file in files if not key.endswith(ending)]
    return chosen + [(key, file) for key, file in others if keys.isdisjoint([key, *beginnings(key)])]


def separated(files: Keyed) -> tuple[Keyed, Keyed]:
    """The photos and the masks among a folder's pictures: by a word such as mask, or else by what they look like."""
    exact = [one for one in files if not one[1].name.lower().endswith(LOSSY_SUFFIXES)]
    masks = [one for one in exact if role_of(stem_of(one[0])) == Role.MASK]
    if not (0 < len(masks) < len(files) and max(_flatness(file) for _, file in spread(masks, 3)) >= _FLAT / 2):
        masks = _flat_groups(exact, len(files)) or [one for one in files if role_of(stem_of(one[0])) == Role.MASK]
    previews = [one for one in files if is_for_show(one[0]) and Role.MASK in map(role_of, words_in(stem_of(one[0])))]
    taken = {file for _, file in masks + previews}
    photos = [one for one in files if one[1] not in taken and os.path.splitext(one[1].name)[1].lower() in SUFFIXES]
    return photos, ([one for one in masks if not is_for_show(stem_of(one[0]))] or masks) if photos else []


def _flat_groups(files: Keyed, total: int) -> Keyed:
    """Files are grouped by their suffix and by a last word that many have. A few stand for each group."""
    lasts = [re.sub(r"\d+", "0", "".join(words_in(stem_of(key))[-1:])) for key, _ in files]
    counts, groups = Counter(lasts), defaultdict(list)
    for last, (key, file) in zip(lasts, files, strict=True):
        groups[file.name.rpartition(".")[2].lower(), last if 20 * counts[last] > len(files) else ""].append((key, file))
    flatness = {kind: np.median([_flatness(one) for _, one in spread(group, 3)]) for kind, group in groups.items()}
    flat = [kind for kind in groups if flatness[kind] >= _FLAT]
    if sum(len(groups[kind]) for kind in flat) == total:  # drawings are flat too
        flat = [max(flat, key=flatness.__getitem__)] if len(set(flatness.values())) > 1 else []
    return [one for kind in flat for one in groups[kind]]


def _flatness(file: File) -> float:
    with suppress(Unusable, OSError):
        values = np.atleast_3d(read_mask(file.read(), binary=True).filled(0))
        return (
            float((sampled(values[:, 1:]) == sampled(values[:, :-1])).all(axis=2).mean()) if values.shape[1] > 1 else 0
        )
    return 0

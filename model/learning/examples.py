"""A corpus's labelled pictures. Only one is ever in memory."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from detecture.miner.classes import MAX_CLASS_ID, Kind
from detecture.miner.imaging.masks import align
from detecture.miner.imaging.photos import decode_photo, read_header
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.sources.corpus import Corpus, Item, Mask, Photo
from detecture.miner.support.progress import progress
from detecture.model.checkpoints.seen import ScenePrint
from detecture.model.memory import row_blocks
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.scenes import scene_rank

from .classes import LearntClass

ASIDE, MOST_ASIDE = 1 / 4, 3  # the share of the examples that is set aside, and its limit


@dataclass(frozen=True)
class LabelledPicture:
    id: str
    photo: Photo
    mask: Mask
    upright: bool  # see `align`
    areas: dict[int, int]  # by class id
    print: ScenePrint
    digest: str

    def read(self, classes: Sequence[LearntClass]) -> tuple[np.ndarray, np.ndarray]:
        """Its (H, W, 3) photo, and (H, W) uint8: each pixel's place among the `classes` from 1 on, or else 0."""
        try:
            image, ids = _files(self.photo, self.mask, self.upright)
            if _digest(image, ids) != self.digest:
                raise OSError
        except Unusable, OSError:
            raise DetectureError(f"The files of {self.id} changed meanwhile. Run the command again.") from None
        places = np.zeros(MAX_CLASS_ID + 1, np.uint8)
        places[[one.id for one in classes]] = range(1, len(classes) + 1)
        return decode_photo(image), places[ids]


class Portion(NamedTuple):
    """An example, or a `part` of its labels: the first three quarters of each class's pixels, or the last quarter."""

    example: LabelledPicture
    part: str = "all"

    def read(self, classes: Sequence[LearntClass]) -> tuple[np.ndarray, np.ndarray]:
        photo, places = self.example.read(classes)
        if self.part != "all":
            running = np.stack([np.bincount(row, minlength=len(classes) + 1) for row in places]).cumsum(0)
            for row, is_last in zip(places, running > (1 - ASIDE) * running[-1], strict=True):
                row[is_last[row] != (self.part == "last")] = 0
        return photo, places


class Examples(NamedTuple):
    used: list[LabelledPicture]
    left_out: dict[str, str]  # ids, with the cause
    unread: int  # those past the limit

    @classmethod
    def of(cls, corpus: Corpus, most: int) -> Self:
        """At most so many that have a labelled pixel, taken in an order that depends only on their ids."""
        used, left_out = list[LabelledPicture](), dict[str, str]()
        items = sorted(corpus.items, key=lambda item: scene_rank(item.id))
        with progress("Reading the examples", len(items)) as advance:
            for item in items:
                if len(used) == most:
                    break
                try:
                    if isinstance(found := _example(item, corpus), LabelledPicture):
                        used.append(found)
                    else:
                        left_out[item.id] = found
                except (Unusable, OSError) as fault:
                    left_out[item.id] = getattr(fault, "strerror", None) or str(fault)
                advance(1)
        if not used:
            example = "".join(f" {id_}, for one: {cause}." for id_, cause in list(left_out.items())[:1])
            raise DetectureError(f"{corpus.root or 'The corpus'} has no labelled picture to learn from.{example}")
        return cls(used, dict(sorted(left_out.items())), len(items) - len(used) - len(left_out))

    @property
    def areas(self) -> Counter[int]:
        return sum((Counter(one.areas) for one in self.used), Counter())

    def divided(self, classes: Sequence[LearntClass]) -> tuple[list[Portion], list[Portion]]:
        """What is learnt from the start, and what is set aside. That never has most of a class, nor a twin of the rest.

        Where no whole example can be spared, a part of each one's labels is.
        """
        aside = list[LabelledPicture]()
        scenes = Counter(key for one in self.used for key in (one.print.base_id, one.print.photo))
        for one in self.used:
            leaves_enough = all(2 * sum(x.areas.get(of.id, 0) for x in [*aside, one]) <= of.pixels for of in classes)
            is_alone = scenes[one.print.base_id] == scenes[one.print.photo] == 1
            if leaves_enough and is_alone and len(aside) < min(MOST_ASIDE, int(ASIDE * len(self.used))):
                aside.append(one)
        if aside:
            return [Portion(one) for one in self.used if one not in aside], list(map(Portion, aside))
        parted, whole = self.used[:MOST_ASIDE], self.used[MOST_ASIDE:]
        return [*(Portion(one, "first") for one in parted), *map(Portion, whole)], [Portion(x, "last") for x in parted]


def _example(item: Item, corpus: Corpus) -> LabelledPicture | str:
    """An example, or why the item is none."""
    if item.problem or not (item.photo and item.mask):
        return str(item.problem or f"it has no {'mask' if item.photo else 'photo'}")
    image, ids = _files(item.photo, item.mask, corpus.upright_masks)
    counts = sum(np.bincount(rows.ravel(), minlength=MAX_CLASS_ID + 1) for rows in row_blocks(ids))
    areas = {id_: int(np.take(counts, id_)) for id_ in np.flatnonzero(counts).tolist()}
    for stray in (id_ for id_ in areas if id_ not in corpus.classes.by_id and id_ != corpus.classes.no_data):
        raise DetectureError(
            f"{item.mask.name} holds {stray}, which is no class. List it in --classes, "
            f"or pass --void {stray} if it marks unlabelled pixels."
        )
    if all(corpus.classes.kinds[id_] == Kind.VOID for id_ in areas):
        return "no pixel is labelled"
    scene = ScenePrint.of(item.id, item.base_id or item.id, image, ids)
    return LabelledPicture(item.id, item.photo, item.mask, corpus.upright_masks, areas, scene, _digest(image, ids))


def _files(photo: Photo, mask: Mask, upright: bool) -> tuple[bytes, np.ndarray]:
    image = photo.read()
    return image, align(mask.read(), read_header(io.BytesIO(image)), upright)


def _digest(image: bytes, ids: np.ndarray) -> str:
    return digest_of(image, ids.tobytes())

"""What every kind of data is read as: cases, each a photo with its true partition."""

import io
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from detecture.miner.imaging.masks import align
from detecture.miner.imaging.photos import read_header
from detecture.miner.imaging.rejection import Unusable
from detecture.model.partition import Partition, regions_of
from detecture.schemas import DetectureError
from detecture.schemas.scenes import Half, half_of

TRUTH = "truth"  # the `method` of a true partition


class Case(NamedTuple):
    id: str
    image: bytes  # the photo's file; empty if it could not be read
    truth: Partition  # at the upright photo's size, with descriptions if the data has them
    problem: str | None = None  # why there is no photo
    asked: Sequence[str] = ()  # where it is scored by name: what each label from 1 on stands for


@dataclass(frozen=True)
class Dataset:
    kind: str
    base_ids: dict[str, str]  # for each id, in the order of reading
    read: Callable[[Collection[str]], Iterator[Case]]  # the cases with these ids
    two_textures: bool = False  # every photo has two regions by definition, as in RWTD and STLD
    model_labelled: bool = False
    split: str | None = None
    names: frozenset[str] = frozenset()  # of its classes, or its descriptions where it has none
    origins: frozenset[tuple[str, str]] = frozenset()  # the sources and splits that it was mined from
    notes: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # by cause

    def cases(self) -> Iterator[Case]:
        return self.read(self.base_ids)

    def without(self, ids: Collection[str], cause: str) -> Self:
        gone = set(ids) & self.base_ids.keys()
        kept = {id_: base_id for id_, base_id in self.base_ids.items() if id_ not in gone}
        return replace(self, base_ids=kept, left_out=self.left_out | {cause: len(gone)}) if gone else self

    def only(self, half: Half) -> Self:
        others = [id_ for id_, base_id in self.base_ids.items() if half_of(base_id) != half]
        return self.without(others, "in the other half")


def unique_ids(pairs: list[tuple[str, str]], source: str | Path) -> dict[str, str]:
    """(id, base id) pairs as a dictionary, in which no image may hide another."""
    base_ids: dict[str, str] = {}
    for id_, base_id in pairs:
        if id_ in base_ids:
            raise DetectureError(f"{source} has two images with the id {id_}. Give each an id of its own.")
        base_ids[id_] = base_id
    return base_ids


def case_of_files(
    id_: str,
    read_photo: Callable[[], bytes],
    labels: np.ndarray,
    source: str | Path,
    facts: Sequence[Mapping[str, object]] = (),
    upright: bool = False,
) -> Case:
    """A bad photo makes a case that fails. A bad (H, W) label map is a fault in the data, and nothing is scored.

    `facts` has the fields that are known of each label from 1 on, such as its class. See `align` for `upright`.
    """
    try:
        image, problem = read_photo(), None
        header = read_header(io.BytesIO(image))
    except (OSError, Unusable) as bad:
        image, problem = b"", f"the photo cannot be read: {bad}"
    try:
        labels = labels if problem else align(labels, header, upright)
    except Unusable as bad:
        raise DetectureError(f"{source}: the labels of {id_} do not fit its photo: {bad}.") from None
    regions = [one.replace(**facts[one.label - 1]) if one.label <= len(facts) else one for one in regions_of(labels)]
    return Case(id_, image, Partition(labels, regions, TRUTH).renumbered(), problem)

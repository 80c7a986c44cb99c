"""A corpus's classes: the name and kind of each id."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import chain
from typing import NamedTuple

import numpy as np

from detecture.schemas.base import digest_of

MAX_CLASS_ID = 65_535
Colour = tuple[int, int, int]


class Kind(IntEnum):
    VOID = 0
    TEXTURE = 1
    OBJECT = 2
    AMBIGUOUS = 3
    UNKNOWN = 4  # an id that the table lacks, or a class whose kind nobody has given


class ClassInfo(NamedTuple):
    id: int
    name: str | None
    kind: Kind
    colour: Colour | None = None  # how colour masks paint it


class ClassTable:
    def __init__(self, classes: Iterable[ClassInfo]) -> None:
        self.by_id = {info.id: info for info in sorted(classes, key=lambda info: info.id)}
        self.kinds = np.full(MAX_CLASS_ID + 1, Kind.UNKNOWN, np.uint8)  # indexed by class id
        self.kinds[list(self.by_id)] = [info.kind for info in self.by_id.values()]
        # The id of pixels that a file leaves unlabelled: a void class, or else an id that `by_id` lacks.
        voids = [id_ for id_, info in self.by_id.items() if info.kind == Kind.VOID]
        self.no_data = next(chain(voids, (id_ for id_ in range(MAX_CLASS_ID, 0, -1) if id_ not in self.by_id)), 0)
        self.kinds[self.no_data] = Kind.VOID
        self.by_colour = {info.colour: info.id for info in self.by_id.values() if info.colour}

    def digest(self) -> str:
        rows = [(info.id, info.name, info.kind.name, info.colour) for info in self.by_id.values()]
        return digest_of(repr(rows).encode())[:16]

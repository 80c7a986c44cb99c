"""Masks that are pictures or arrays, one for each photo."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from detecture.miner.classes import ClassTable
from detecture.miner.imaging.legend import hex_colour
from detecture.miner.imaging.mask_colours import decode_classes, painted
from detecture.miner.imaging.mask_files import palette_of
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.imaging.sets import spread
from detecture.miner.sources.corpus import Photo
from detecture.miner.support.progress import say

_PEEKED = 100  # palettes


class ClassMask(NamedTuple):
    """A picture of any form, which a table of classes explains."""

    file: Photo
    classes: ClassTable
    voc: bool = False
    order: int | None = None  # where palettes differ, a checksum of the colours that the ids were taken to have

    @property
    def name(self) -> str:
        return self.file.name

    def read(self) -> np.ndarray:
        return decode_classes(self.file.read(), self.classes, self.voc)

    def stamp(self, exact: bool = False) -> object:
        return self.file.stamp(exact) if self.order is None else (self.file.stamp(exact), self.order)


def class_masks(files: Sequence[Photo], classes: ClassTable, voc: bool = False) -> Callable[[Photo], ClassMask]:
    """How to read each of a corpus's masks. `voc` says that they lie in VOC's layout, and so have its colours."""
    if classes.by_colour:
        return partial(ClassMask, classes=classes)
    palettes = []
    for file in spread(files, _PEEKED):
        with suppress(Unusable, OSError), file.open() as opened:
            palettes.append(palette_of(opened))
    coloured, order = painted(classes, palettes, voc), None
    longest = max(palettes, key=len, default=b"")
    if coloured.by_colour and not all(map(longest.startswith, palettes)):
        order = zlib.crc32(repr(coloured.by_colour).encode())
        colours = ", ".join(
            f"{id_} is {hex_colour(colour)}"
            for colour, id_ in list(coloured.by_colour.items())[:8]
            if id_ in classes.by_id
        )
        if not voc:
            say(f"The masks' palettes differ, so classes go by colour: {colours}. A table's colours come first.")
    return partial(ClassMask, classes=coloured, voc=voc, order=order)

"""COCO's masks: panoptic pictures, shapes in JSON, and pixel maps."""

import pickle
import zlib
from typing import NamedTuple

import numpy as np

from detecture.miner.imaging.legend import Legend, UnknownColour, ids_of_colours, ids_of_greys
from detecture.miner.imaging.mask_files import read_mask
from detecture.miner.imaging.masks import decode_mask_pixels
from detecture.miner.imaging.rejection import Reason, Unusable, check_size
from detecture.miner.sources.corpus import MaskFile
from detecture.miner.sources.tree import File

from .shapes import paint, runs_of


class Patch(NamedTuple):
    """A small picture that is inside the shape wherever it is not black."""

    left: int
    top: int
    picture: bytes


class Shape(NamedTuple):
    label: str  # for messages
    class_id: int
    layer: int  # higher layers are painted later
    packed: bytes  # a segmentation or a `Patch`, pickled by us: a fifth of its size as lists


class ShapesMask(NamedTuple):
    name: str
    height: int
    width: int
    shapes: tuple[Shape, ...]
    blank: int  # the class of pixels in no shape

    def read(self) -> np.ndarray:
        """Within a layer, smaller shapes lie on larger ones, so the order of the shapes does not matter."""
        check_size(self.width, self.height)
        drawn = []
        for shape in self.shapes:
            try:
                outline = pickle.loads(shape.packed)
                parts = self._runs(outline) if isinstance(outline, Patch) else runs_of(outline, self.height, self.width)
            except (ValueError, Unusable) as error:
                raise Unusable(Reason.UNREADABLE_MASK, f"{shape.label}: {error}") from None
            drawn.append((shape.layer, -sum(int(runs[1::2].sum()) for runs in parts), shape.class_id, parts))
        columns = np.full(self.height * self.width, self.blank, np.uint16)
        for _, _, class_id, parts in sorted(drawn, key=lambda one: one[:3]):
            for runs in parts:
                paint(columns, runs, class_id)
        return np.ascontiguousarray(columns.reshape(self.width, self.height).T)

    def _runs(self, patch: Patch) -> list[np.ndarray]:
        inside = np.atleast_3d(decode_mask_pixels(patch.picture)).max(axis=2) > 0
        left, top = max(patch.left, 0), max(patch.top, 0)
        inside = inside[top - patch.top :, left - patch.left :][
            : max(self.height - top, 0), : max(self.width - left, 0)
        ]
        columns, rows = np.diff(np.pad(inside.T, ((0, 0), (1, 1)))).nonzero()
        return [np.diff((left + columns) * self.height + top + rows, prepend=0, append=self.height * self.width)]

    def stamp(self, exact: bool = False) -> object:
        return self.height, self.width, [(*shape[1:3], zlib.crc32(shape.packed)) for shape in self.shapes]


class PanopticMask(NamedTuple):
    file: File
    classes: dict[int, int]  # segment id -> class id

    @property
    def name(self) -> str:
        return self.file.name

    def read(self) -> np.ndarray:
        pixels = decode_mask_pixels(self.file.read())
        if pixels.ndim == 2:
            raise Unusable(Reason.UNREADABLE_MASK, "a panoptic mask must be an RGB picture")
        try:
            return ids_of_colours(pixels, Legend.of(self.classes))
        except UnknownColour:
            raise Unusable(Reason.UNKNOWN_CLASS, "it has a segment that its segments_info lacks") from None

    def stamp(self, exact: bool = False) -> object:
        return self.file.stamp(exact), self.classes


class PixelMap(MaskFile):
    """COCO-Stuff's picture holds each class id less one, and 255 for 0."""

    def read(self) -> np.ndarray:
        values = read_mask(self.file.read()).filled(255)
        return (ids_of_greys(values) if values.ndim == 3 else values).astype(np.uint8, copy=False) + np.uint8(1)

"""YOLO's polygons: for each photo a text file, with a class and an outline on each line."""

import pickle
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detecture.miner.classes import MAX_CLASS_ID
from detecture.miner.classes.choice import choose_classes
from detecture.miner.imaging.photos import read_header
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.imaging.sets import spread
from detecture.miner.kinds import named_class
from detecture.miner.sources.coco.masks import Shape, ShapesMask
from detecture.miner.sources.corpus import Corpus, MaskFile, Photo, pair, stem_of
from detecture.miner.sources.files.places import one_split, split_first
from detecture.miner.sources.tree import File

from .class_lists import listed_classes
from .layouts import Layout

_LINE = re.compile(rb"^\W*\d+(\.0)?([ \t]+-?[\d.]+(e-?\d+)?){4}")
_LISTS = ("data.y*ml", "dataset.y*ml", "obj.names")


class YoloMask(NamedTuple):
    file: Photo
    photo: Photo  # coordinates are shares of its upright size

    @property
    def name(self) -> str:
        return self.file.name

    def read(self) -> np.ndarray:
        with self.photo.open() as file:
            height, width = read_header(file).upright_shape
        lines = enumerate(self.file.read().decode("utf-8-sig", "replace").splitlines(), 1)
        shapes = tuple(_shape(f"line {number}", line, width, height) for number, line in lines if line.strip())
        return ShapesMask(self.name, height, width, shapes, MAX_CLASS_ID).read()

    def stamp(self, exact: bool = False) -> object:
        return self.file.stamp(exact)


def open_polygons(layout: Layout, classes: str | Path | None, void: Sequence[int]) -> Corpus | None:
    """None if the layout holds no such files."""
    texts = layout.masks([".txt"])
    photos = layout.photos() if texts else []
    stems = {stem_of(key) for key, _ in photos}
    texts = [(key, file) for key, file in texts if stem_of(key) in stems or _has_shapes(file)]
    if not any(_has_shapes(file) for _, file in spread(texts, 200)):
        return None
    folders = layout.folders_above(file for _, file in texts)
    yamls = [name.lower() for name in layout.top.children() if _names_classes(layout, name)]
    own = [*listed_classes(folders, classes, [*_LISTS, *yamls]), named_class(MAX_CLASS_ID, "unlabeled")]
    (photos, texts), split = one_split([split_first(photos), split_first(texts)], layout.split, layout.top)
    items = [
        item._replace(mask=YoloMask(item.mask.file, item.photo or item.mask.file))
        if isinstance(item.mask, MaskFile)
        else item
        for item in pair(photos, texts)
    ]
    table, found = choose_classes(own, classes, void), f"YOLO's polygons {layout}"
    return Corpus(items, table, split, layout.top.tree.path, upright_masks=True, layout=found)


def _has_shapes(file: File) -> bool:
    with suppress(OSError), file.open() as opened:
        return bool(_LINE.match(opened.read(200)))
    return False


def _names_classes(layout: Layout, name: str) -> bool:
    return name.endswith((".yaml", ".yml")) and bool(re.search(rb"(?m)^names:", layout.top.below(name).file().read()))


def _shape(place: str, line: str, width: int, height: int) -> Shape:
    try:
        id_, *numbers = map(float, line.split())
    except ValueError:
        raise Unusable(Reason.UNREADABLE_MASK, f"{place} is not a class and its polygon, all in numbers") from None
    if len(numbers) < 6:
        raise Unusable(Reason.UNREADABLE_MASK, f"{place} is a box, with no outline; export for YOLO segmentation")
    points = np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))  # a prediction's confidence may follow them
    if not (0 <= id_ < MAX_CLASS_ID and id_.is_integer() and np.abs(points - 0.5).max() < 1.5):
        raise Unusable(Reason.UNREADABLE_MASK, f"{place} must hold a whole class id, then coordinates from 0 to 1")
    return Shape(place, int(id_), 0, pickle.dumps([(points * (width, height)).ravel().tolist()]))

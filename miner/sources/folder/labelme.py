"""LabelMe's own files: for each photo, a JSON file of the shapes that were drawn on it."""

import io
import json
import pickle
import posixpath
import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Annotated, NamedTuple

import numpy as np
from pydantic import Base64Bytes, BaseModel, BeforeValidator, Field, PositiveInt, ValidationError

from detecture.miner.classes.choice import choose_classes, read_classes
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.imaging.sets import spread
from detecture.miner.kinds import name_key
from detecture.miner.sources.coco.masks import Patch, Shape, ShapesMask
from detecture.miner.sources.corpus import Corpus, Item, MaskFile, clean_id, pair
from detecture.miner.sources.files.places import Keyed, one_split
from detecture.miner.sources.tree import File
from detecture.miner.support.progress import progress
from detecture.schemas.errors import first_problem

from .class_lists import numbered
from .layouts import Layout
from .names import with_paired_keys

_NO_AREA = ("line", "linestrip", "point", "points")
_Coordinate = Annotated[float, Field(gt=-1e9, lt=1e9)]


class _DrawnShape(BaseModel):
    label: str
    points: list[tuple[_Coordinate, _Coordinate]]
    shape_type: str | None = None
    mask: Base64Bytes | None = None


class _Drawing(BaseModel):
    height: PositiveInt = Field(alias="imageHeight")
    width: PositiveInt = Field(alias="imageWidth")
    shapes: list[_DrawnShape]
    photo: Annotated[str, BeforeValidator(str)] = Field("", alias="imagePath")
    has_photo: Annotated[bool, BeforeValidator(bool)] = Field(False, alias="imageData")


class EmbeddedPhoto(NamedTuple):
    """The copy of its photo that a JSON file holds."""

    file: File

    @property
    def name(self) -> str:
        return self.file.name

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.read())

    def read(self) -> bytes:
        try:
            return b64decode(json.loads(_text(self.file))["imageData"])
        except ValueError, LookupError, TypeError:
            raise OSError("its imageData is damaged") from None

    def stamp(self, exact: bool = False) -> object:
        return self.file.stamp(exact)


def open_drawings(layout: Layout, classes: str | Path | None, void: Sequence[int]) -> Corpus | None:
    """None if the layout holds no such files. Labels are matched to a table's names, and otherwise numbered from 1."""
    files = layout.masks([".json"])
    if not _are_drawings(files):  # they may lie in a folder of any name
        if not _are_drawings(files := layout.home.keyed([".json"])):
            return None
        if len({key.partition("/")[0] for key, _ in files}) == 1:
            files = [(key.split("/", 1)[-1], file) for key, file in files]
    (photos, files), split = one_split([layout.photos(), files], layout.split, layout.home)
    drawings: dict[File, _Drawing | Unusable] = {}
    with progress("Reading shapes", len(files)) as advance:
        for _, file in files:
            drawings[file] = _read(file)
            advance(1)

    labels = {shape.label for one in drawings.values() if isinstance(one, _Drawing) for shape in one.shapes}
    ids, blank, own = numbered(labels, read_classes(classes) if classes else [])
    photos, files = with_paired_keys(photos, _by_named_photo(files, photos, drawings))
    items = [_with_shapes(item, drawings, ids, blank) for item in pair(photos, files)]
    table = choose_classes(own, classes, void)
    return Corpus(items, table, split, layout.top.tree.path, upright_masks=True, layout="LabelMe's JSON files")


def _by_named_photo(files: Keyed, photos: Keyed, drawings: dict[File, _Drawing | Unusable]) -> Keyed:
    """A file takes the key of the photo that its imagePath leads to, unless it or that photo has a namesake."""
    keys = {key for key, _ in files}
    lone = {photo.name: key for key, photo in photos if key not in keys}
    keys -= {key for key, _ in photos}

    def named(key: str, file: File) -> str:
        if key not in keys or isinstance(drawing := drawings[file], Unusable):
            return key
        return lone.get(posixpath.normpath(posixpath.join(file.name, "..", drawing.photo.replace("\\", "/"))), key)

    return [(named(key, file), file) for key, file in files]


def _are_drawings(files: Keyed) -> bool:
    for _, file in spread(files, 20):
        with suppress(OSError), file.open() as opened:
            if re.search(rb'"shapes"\s*:\s*\[|"imageData"\s*:', opened.read(1 << 20)):
                return True
    return False


def _text(file: File) -> str:
    """Old versions write in the system's encoding. That matters only if a label is not ASCII."""
    return file.read().decode("utf-8-sig", "replace")


def _read(file: File) -> _Drawing | Unusable:
    try:
        text = _text(file)
        drawing = _Drawing.model_validate(json.loads(text))
        if any("\ufffd" in shape.label for shape in drawing.shapes):
            raise ValueError
        return drawing
    except OSError as error:
        fault = f"cannot be read ({error.strerror or error})"
    except (ValueError, RecursionError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        fault = "is not UTF-8 text; save it again so" if "\ufffd" in text else f"is not LabelMe's JSON ({cause})"
    return Unusable(Reason.UNREADABLE_MASK, clean_id(f"{file.name} {fault}"))


def _with_shapes(item: Item, drawings: dict[File, _Drawing | Unusable], ids: dict[str, int], blank: int) -> Item:
    """Later shapes lie on earlier ones, as in LabelMe."""
    if not (isinstance(item.mask, MaskFile) and isinstance(item.mask.file, File)):
        return item
    if isinstance(drawing := drawings[item.mask.file], Unusable):
        return item._replace(problem=drawing)
    shapes = [
        Shape(
            f"{shape.shape_type or 'shape'} {number}", ids[name_key(shape.label)], number, pickle.dumps(_outline(shape))
        )
        for number, shape in enumerate(drawing.shapes, 1)
        if shape.shape_type not in _NO_AREA
    ]
    mask = ShapesMask(item.mask.name, drawing.height, drawing.width, tuple(shapes), blank)
    return item._replace(photo=item.photo or (EmbeddedPhoto(item.mask.file) if drawing.has_photo else None), mask=mask)


def _outline(shape: _DrawnShape) -> list[list[float]] | Patch | None:
    """As COCO's polygons, or a picture. None, which is refused when the mask is read, for a type with no outline."""
    points = np.array(shape.points).reshape(-1, 2)
    if shape.shape_type == "mask" and shape.mask and len(points):
        left, top = points.min(axis=0).astype(int).tolist()
        return Patch(left, top, shape.mask)
    if shape.shape_type == "rectangle" and len(points) == 2:
        points = np.array([points[0], (points[1, 0], points[0, 1]), points[1], (points[0, 0], points[1, 1])])
    elif shape.shape_type == "circle" and len(points) == 2:
        angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
        points = points[0] + np.hypot(*points[1] - points[0]) * np.c_[np.cos(angles), np.sin(angles)]
    elif shape.shape_type not in (None, "polygon", "rectangle", "oriented_rectangle", "rotation"):
        return None
    return [points.ravel().tolist()]

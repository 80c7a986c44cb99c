"""LabelMe's own files: beside each photo, a JSON file of the shapes that were drawn on it."""

import json
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from detecture.miner.classes import MAX_CLASS_ID
from detecture.miner.classes.choice import choose_classes, read_classes
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.kinds import name_key, named_class
from detecture.miner.sources.coco.masks import Shape, ShapesMask
from detecture.miner.sources.corpus import Corpus, Item, MaskFile, clean_id, keyed, pair
from detecture.miner.sources.files.places import Place, one_split
from detecture.miner.sources.tree import File
from detecture.miner.support.progress import progress
from detecture.schemas.errors import first_problem

_NO_AREA = ("line", "linestrip", "point", "points")
_Coordinate = Annotated[float, Field(gt=-1e9, lt=1e9)]


class _DrawnShape(BaseModel):
    label: str
    points: list[tuple[_Coordinate, _Coordinate]]
    shape_type: str | None = None


class _Drawing(BaseModel):
    height: PositiveInt = Field(alias="imageHeight")
    width: PositiveInt = Field(alias="imageWidth")
    shapes: list[_DrawnShape]


def open_drawings(place: Place, split: str | None, classes: str | Path | None, void: Sequence[int]) -> Corpus | None:
    """None if the folder holds no such files. Labels are matched to a table's names, and otherwise numbered from 1."""
    files = keyed(place.files([".json"]), place.folder)
    photos = place.pictures() if files else []
    beside = {key for key, _ in photos}
    if not any(b'"shapes"' in file.read() for _, file in [one for one in files if one[0] in beside][:5]):
        return None
    (photos, files), split = one_split([photos, files], split, place)
    drawings: dict[File, _Drawing | Unusable] = {}
    with progress("Reading shapes", len(files)) as advance:
        for _, file in files:
            drawings[file] = _read(file)
            advance(1)

    ids = {name_key(info.name): info.id for info in read_classes(classes) if info.name} if classes else {}
    labels = {shape.label for one in drawings.values() if isinstance(one, _Drawing) for shape in one.shapes}
    taken = {info.id for info in read_classes(classes)} if classes else set()
    blank = ids.get("background", ids.get("unlabeled", MAX_CLASS_ID if 0 in taken else 0))
    spare = (id_ for id_ in range(1, MAX_CLASS_ID) if id_ not in taken)
    own = [] if blank in taken else [named_class(blank, "unlabeled")]
    for label in sorted(labels):
        if name_key(label) not in ids:
            ids[name_key(label)] = next(spare, blank)
            own.append(named_class(ids[name_key(label)], clean_id(label)))

    items = [_with_shapes(item, drawings, ids, blank) for item in pair(photos, files)]
    return Corpus(items, choose_classes(own, classes, void), split, place.tree.path)


def _read(file: File) -> _Drawing | Unusable:
    try:
        return _Drawing.model_validate(json.loads(file.read()))
    except (ValueError, RecursionError, OSError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else getattr(error, "strerror", error)
        return Unusable(Reason.UNREADABLE_MASK, clean_id(f"{file.name} is not LabelMe's JSON ({cause})"))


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
    return item._replace(mask=ShapesMask(item.mask.name, drawing.height, drawing.width, tuple(shapes), blank))


def _outline(shape: _DrawnShape) -> list[list[float]] | None:
    """A shape as COCO's polygons. None, which is refused when the mask is read, for a type that has no outline."""
    points = np.array(shape.points).reshape(-1, 2)
    if shape.shape_type == "rectangle" and len(points) == 2:
        points = np.array([points[0], (points[1, 0], points[0, 1]), points[1], (points[0, 0], points[1, 1])])
    elif shape.shape_type == "circle" and len(points) == 2:
        angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
        points = points[0] + np.hypot(*points[1] - points[0]) * np.c_[np.cos(angles), np.sin(angles)]
    elif shape.shape_type not in (None, "polygon", "rectangle"):
        return None
    return [points.ravel().tolist()]

"""COCO's JSON files: read, checked, and joined by file name and by category name."""

import json
import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from detecture.miner.classes import MAX_CLASS_ID, ClassInfo, Kind
from detecture.miner.kinds import name_key, named_class
from detecture.miner.sources.corpus import clean_id
from detecture.miner.sources.tree import File
from detecture.schemas.errors import DetectureError, first_problem

Key = int | str
OTHER = 183, "other"  # in COCO's stuff file, all the things


class _PackedShape(NamedTuple):
    id: Any
    image_id: Key
    category_id: Key
    packed: bytes


class _Segment(BaseModel):
    id: Annotated[int, Field(ge=0, lt=1 << 24)]
    category_id: Key


class _Panoptic(BaseModel):
    image_id: Key
    file_name: str
    segments_info: list[_Segment]


class _Image(BaseModel):
    id: Key
    file_name: str
    width: Annotated[int, Field(ge=0)] = 0
    height: Annotated[int, Field(ge=0)] = 0
    coco_url: Any = None
    flickr_url: Any = None


class _Category(BaseModel):
    id: Key
    name: str
    isthing: bool = False


class _Document(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    masks: list[Any] = Field(alias="annotations")


@dataclass(slots=True)
class Scene:
    """What the files say about one photo."""

    source: str  # the first file that lists it
    height: int
    width: int
    official: bool
    shapes: list[tuple[Any, int, bytes]] = field(default_factory=list)  # its id in the file, class id, segmentation
    picture: str | None = None  # the panoptic mask's file name
    segments: dict[int, int] = field(default_factory=dict)  # segment id -> class id
    fault: str | None = None


def read_scenes(files: Sequence[File]) -> tuple[dict[str, Scene], dict[int, ClassInfo]]:
    """The scenes by their photos' file names, and the classes by id."""
    scenes: dict[str, Scene] = {}
    classes: dict[int, ClassInfo] = {}
    for file in files:
        try:
            _add(_load(file), file.name, scenes, classes)
        except ValidationError as error:
            raise DetectureError(f"{file.name} is not a COCO file with masks ({first_problem(error)}).") from None
        except (ValueError, RecursionError) as error:
            raise DetectureError(f"{file.name} cannot be read as COCO JSON: {error}.") from None
    return scenes, classes


def _load(file: File) -> _Document:
    def packed(fields: dict[str, Any]) -> Any:  # as each is parsed: lists of numbers would take gigabytes
        if not (isinstance(fields.get("image_id"), Key) and isinstance(fields.get("category_id"), Key)):
            return fields
        segmentation = pickle.dumps(fields.get("segmentation"))
        return _PackedShape(fields.get("id"), fields["image_id"], fields["category_id"], segmentation)

    return _Document.model_validate(json.loads(file.read().decode("utf-8-sig"), object_hook=packed))


def _add(document: _Document, name: str, scenes: dict[str, Scene], classes: dict[int, ClassInfo]) -> None:
    class_ids = _add_classes(document.categories, classes)
    by_id: dict[str, Scene] = {}
    for image in document.images:
        new = Scene(name, image.height, image.width, _is_official(image))
        scene = scenes.setdefault(clean_id(image.file_name.replace("\\", "/")), new)
        if by_id.setdefault(str(image.id), scene) is not scene:
            raise ValueError(f"two images have the id {image.id}")
        if (scene.height, scene.width) != (image.height, image.width):
            scene.fault = f"{name} and {scene.source} give it different sizes"

    for listed in document.masks:
        entry = listed if isinstance(listed, _PackedShape) else _Panoptic.model_validate(listed)
        if str(entry.image_id) not in by_id:  # a file that was cut down to some images
            continue
        scene = by_id[str(entry.image_id)]
        try:
            if isinstance(entry, _PackedShape):
                scene.shapes.append((entry.id, class_ids[str(entry.category_id)], entry.packed))
            else:
                scene.picture = clean_id(entry.file_name.replace("\\", "/"))
                scene.segments = {one.id: class_ids[str(one.category_id)] for one in entry.segments_info}
        except KeyError as missing:
            scene.fault = f"{name} gives it the category {missing}, and does not list that"


def _add_classes(categories: list[_Category], classes: dict[int, ClassInfo]) -> dict[str, int]:
    """The class id for each category id: the same, unless an earlier file used it or the name otherwise."""
    earlier = {name_key(info.name or ""): id_ for id_, info in classes.items()}
    taken = {*classes, *(category.id for category in categories)}
    spare = (id_ for id_ in count(1) if id_ not in taken)
    class_ids: dict[str, int] = {}
    for category in categories:
        id_ = earlier.get(name_key(category.name))
        if id_ is None:
            usable = isinstance(category.id, int) and 0 <= category.id < MAX_CLASS_ID and category.id not in classes
            id_ = int(category.id) if usable else next(spare)
            info = named_class(id_, clean_id(category.name))
            is_thing = (category.isthing and info.kind == Kind.UNKNOWN) or (id_, category.name) == OTHER
            classes[id_] = info._replace(kind=Kind.OBJECT) if is_thing else info
        if class_ids.setdefault(str(category.id), id_) != id_:
            raise ValueError(f"two categories have the id {category.id}")
        if id_ >= MAX_CLASS_ID:
            raise ValueError(f"it has more than {MAX_CLASS_ID - 1} categories")
    return class_ids


def _is_official(image: _Image) -> bool:
    """Tools copy COCO's `info` block and file names, but give a user's photo no page on Flickr."""
    return bool(
        re.fullmatch(r"(COCO_[a-z]+\d{4}_)?\d{12}\.jpg", image.file_name)
        and re.match(r"https?://(images\.cocodataset|mscoco)\.org/", str(image.coco_url))
        and re.match(r"https?://farm\d+\.static\.?flickr\.com/\d+/\d+_", str(image.flickr_url))
    )

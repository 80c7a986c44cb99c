"""COCO's JSON files: read, checked, and joined by file name and by category name."""

import json
import pickle
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from detecture.miner.classes import MAX_CLASS_ID, ClassInfo, Kind
from detecture.miner.kinds import name_key, named_class
from detecture.miner.sources.corpus import clean_id
from detecture.miner.sources.tree import File
from detecture.schemas.errors import DetectureError, first_problem

OTHER = 183, "other"  # in COCO's stuff file, all the things
ELSE = "For LabelMe's or YOLO's files, or masks that are pictures, use the source folder."


def _key(value: Any) -> Any:
    """An id is the same whether a tool wrote 3, 3.0 or "3"."""
    is_number = isinstance(value, str | float) and re.fullmatch(r"\s*\d{1,18}(\.0)?\s*", str(value), re.ASCII)
    return int(str(value).partition(".")[0]) if is_number else value


Key = Annotated[int | str, BeforeValidator(_key)]


class _PackedShape(NamedTuple):
    id: Any
    image_id: Any
    category_id: Any
    packed: bytes


class _Segment(BaseModel):
    id: Annotated[int, Field(ge=0, lt=1 << 24)]
    category_id: Key


class _Panoptic(BaseModel):
    file_name: str
    segments_info: list[_Segment]


class _Image(BaseModel):
    id: Key
    file_name: str
    width: Annotated[int, Field(ge=0)] | None = None
    height: Annotated[int, Field(ge=0)] | None = None
    coco_url: Any = None
    flickr_url: Any = None


class _Category(BaseModel):
    id: Key
    name: str
    isthing: bool = False


class _Document(BaseModel):
    images: list[Any]  # each is checked alone, so that a bad one costs only its image
    categories: list[_Category]
    masks: list[Any] = Field(alias="annotations")


@dataclass(slots=True)
class CocoScene:
    """What the files say about one photo."""

    source: str  # the first file that lists it
    height: int
    width: int
    official: bool
    shapes: list[tuple[Any, int, bytes]] = field(default_factory=list)  # its id in the file, class id, segmentation
    picture: str | None = None  # the panoptic mask's file name
    segments: dict[int, int] = field(default_factory=dict)  # segment id -> class id
    fault: str | None = None


def read_scenes(files: Sequence[File]) -> tuple[dict[str, CocoScene], dict[int, ClassInfo]]:
    """The scenes by their photos' file names, and the classes by id."""
    scenes: dict[str, CocoScene] = {}
    classes: dict[int, ClassInfo] = {}
    for file in files:
        try:
            _add(_load(file), file.name, scenes, classes)
        except ValidationError as error:
            cause = f"{file.name} is not a COCO file with masks ({first_problem(error)})"
            raise DetectureError(f"{cause}. {ELSE}") from None
        except (ValueError, RecursionError) as error:
            raise DetectureError(f"{file.name} cannot be read as COCO JSON: {error}.") from None
    return scenes, classes


def _load(file: File) -> _Document:
    def packed(fields: dict[str, Any]) -> Any:  # as each is parsed: lists of numbers would take gigabytes
        if "image_id" not in fields or "category_id" not in fields:
            return fields
        segmentation = pickle.dumps(fields.get("segmentation"))
        return _PackedShape(fields.get("id"), _key(fields["image_id"]), _key(fields["category_id"]), segmentation)

    return _Document.model_validate(json.loads(file.read().decode("utf-8-sig"), object_hook=packed))


def _add(document: _Document, name: str, scenes: dict[str, CocoScene], classes: dict[int, ClassInfo]) -> None:
    class_ids = _add_classes(document.categories, classes)
    by_id: dict[str, CocoScene] = {}
    for number, listed in enumerate(document.images):
        image, fault = _image(listed, number, name)
        new = CocoScene(name, image.height or 0, image.width or 0, _is_official(image))
        scene = scenes.setdefault(clean_id(image.file_name.replace("\\", "/")), new)
        if (scene.height, scene.width) != (new.height, new.width):
            scene.fault = f"{name} and {scene.source} give it different sizes"
        if (first := by_id.setdefault(str(image.id), scene)) is not scene:
            first.fault = scene.fault = f"{name} gives two images the id {image.id}"
        scene.fault = fault or scene.fault

    for number, listed in enumerate(document.masks):
        if not (isinstance(listed, _PackedShape) or (isinstance(listed, dict) and "image_id" in listed)):
            raise ValueError(f"annotations.{number} has no image_id")
        image_id = listed.image_id if isinstance(listed, _PackedShape) else _key(listed["image_id"])
        if str(image_id) in by_id:  # else the file was cut down to some images
            _add_mask(listed, by_id[str(image_id)], class_ids, name)


def _image(listed: Any, number: int, name: str) -> tuple[_Image, str | None]:
    """An entry of `images`, or what can be saved of it and its fault."""
    try:
        return _Image.model_validate(listed), None
    except ValidationError as error:
        fields = listed if isinstance(listed, dict) else {}
        file_name = fields["file_name"] if isinstance(fields.get("file_name"), str) else f"image {number}"
        image = _Image.model_construct(id=_key(fields.get("id", file_name)), file_name=file_name)
        return image, f"its entry in {name} is faulty ({first_problem(error)})"


def _add_mask(listed: Any, scene: CocoScene, class_ids: dict[str, int], name: str) -> None:
    try:
        if isinstance(listed, _PackedShape):
            scene.shapes.append((listed.id, class_ids[str(listed.category_id)], listed.packed))
        elif "segments_info" in listed:
            entry = _Panoptic.model_validate(listed)
            scene.picture = clean_id(entry.file_name.replace("\\", "/"))
            scene.segments = {one.id: class_ids[str(one.category_id)] for one in entry.segments_info}
        else:
            scene.fault = f"{name} gives it an annotation with no category_id"
    except KeyError as missing:
        scene.fault = f"{name} gives it the category {str(missing)[:40]}, and does not list that"
    except ValidationError as error:
        scene.fault = f"its annotation in {name} is faulty ({first_problem(error)})"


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

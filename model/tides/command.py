"""`instances`: photos and class names in, a COCO file and a picture of each photo out."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from detecture.miner.drawing import colour_of, draw_overlay
from detecture.miner.photos import decode_photo, encode_jpeg
from detecture.miner.progress import progress, say
from detecture.miner.rejection import Unusable
from detecture.miner.rle import encode_rle
from detecture.miner.text import printable
from detecture.model.output_folder import output_folder, read_output_info
from detecture.model.photo_files import PhotoFile, find_photos, name_photos, read_photo_file
from detecture.model.pictures import LONGEST, SHORTEST, TINT, Entry, scaled, with_legend
from detecture.model.results import OVERLAY
from detecture.schemas.files import write_file
from detecture.schemas.records import FORMAT_VERSION, Record, digest_of

from .finder import Instance, InstanceFinder
from .settings import Ranking, Settings

COCO_FILE, FOUND = "instances.json", ".found.json"
MOST_DRAWN = 15


class Detection(Record):
    name: str
    score: float
    segmentation: dict[str, Any]  # COCO's run-length encoding


class Found(Record):
    """The contents of `<id>.found.json`, from which a stopped job resumes."""

    format_version: int = FORMAT_VERSION
    photo_digest: str
    width: int
    height: int
    rankings: dict[Ranking, list[Detection]]


@dataclass
class InstancesReport:
    out: Path
    ids: dict[str, str] = field(default_factory=dict)  # for each photo that has a result
    counts: Counter[str] = field(default_factory=Counter)  # of the instances in them, by class
    failed: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0


def instances(
    photos: str | Path | Iterable[str | Path],
    classes: str | Iterable[str],
    *,
    out: str | Path = "instances",
    settings: Settings | None = None,
    device: str | None = None,
) -> InstancesReport:
    """Find every instance of the classes in each photo, named or in a named folder. The same call resumes."""
    started, finder = time.monotonic(), InstanceFinder(classes, settings, device)
    paths = find_photos(photos)
    with output_folder(out, "instances", {"classes": finder.classes, **finder.settings.model_dump()}) as folder:
        report = InstancesReport(folder)
        with progress("Finding instances", len(paths)) as advance:
            for file in name_photos(paths, folder, (FOUND, OVERLAY)):
                try:
                    report.counts.update(
                        one.name for one in _found(file, folder, finder).rankings[finder.settings.ranking]
                    )
                    report.ids[printable(str(file.path))] = file.id
                except Unusable as failure:
                    report.failed[printable(str(file.path))] = str(failure)
                    (folder / f"{file.id}{FOUND}").unlink(missing_ok=True)  # it was of another photo
                    say(f"Skipped {file.path}: {failure}")
                advance(1)
        write_file(folder / COCO_FILE, json.dumps(as_coco(folder, finder.classes, finder.settings.ranking)))
    report.seconds = time.monotonic() - started
    return report


def as_coco(folder: Path, classes: list[str], ranking: Ranking) -> dict[str, Any]:
    """All results in a folder, those of earlier calls too."""
    ids = {name: id_ for id_, name in enumerate(classes, 1)}
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for id_, source in read_output_info(folder).photos.items():
        if found := _read(folder / f"{id_}{FOUND}"):
            name = f"{id_}{Path(source).suffix}" if Path(id_).name != Path(source).name else id_
            images.append({"id": len(images) + 1, "file_name": name, "width": found.width, "height": found.height})
            for one in found.rankings[ranking]:
                place = {"id": len(annotations) + 1, "image_id": len(images), "category_id": ids[one.name]}
                extent = {"area": int(rle.area(one.segmentation)), "bbox": rle.toBbox(one.segmentation).tolist()}
                annotations.append(
                    place | extent | {"iscrowd": 0, "score": one.score, "segmentation": one.segmentation}
                )
    categories = [{"id": id_, "name": name} for name, id_ in ids.items()]
    return {
        "info": {"description": "Model-labelled instances"},
        "images": images,
        "categories": categories,
        "annotations": annotations,
    }


def _found(file: PhotoFile, folder: Path, finder: InstanceFinder) -> Found:
    data, record = read_photo_file(file.path), folder / f"{file.id}{FOUND}"
    if (found := _read(record)) and found.photo_digest == digest_of(data):
        return found
    photo = decode_photo(data)
    both = finder.find_both(photo)
    rankings = {name: [_detection(one, photo.shape) for one in some] for name, some in both.items()}
    found = Found(photo_digest=digest_of(data), width=photo.shape[1], height=photo.shape[0], rankings=rankings)
    record.unlink(missing_ok=True)  # it is written last, and marks a whole result
    write_file(folder / f"{file.id}{OVERLAY}", encode_jpeg(_picture(photo, both[finder.settings.ranking]), 90))
    write_file(record, found.model_dump_json())
    return found


def _read(path: Path) -> Found | None:
    try:
        return Found.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _detection(instance: Instance, shape: tuple[int, ...]) -> Detection:
    return Detection(name=instance.name, score=instance.score, segmentation=encode_rle(instance.mask(shape)))


def _picture(photo: np.ndarray, found: list[Instance]) -> np.ndarray:
    photo, drawn = scaled(photo, SHORTEST, LONGEST), list(enumerate(found[:MOST_DRAWN], 1))
    labels = np.zeros(photo.shape[:2], np.uint8)
    for number, instance in sorted(drawn, key=lambda pair: -int((pair[1].logits > 0).sum())):  # small ones on top
        labels[instance.mask(photo.shape)] = number
    entries = [Entry(str(number), colour_of(number), one.name, f"{one.score:.2f}") for number, one in drawn]
    footer = f"The best {len(drawn)} of {len(found)}" if len(drawn) < len(found) else "" if found else "None was found"
    return with_legend(draw_overlay(photo, labels, TINT), entries, footer)

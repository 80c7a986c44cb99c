"""`instances`: photos and class names in, a COCO file and a picture of each photo out."""

import json
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from detecture.miner.imaging.coco import CocoWriter, encode_rle
from detecture.miner.imaging.drawing import draw_overlay, region_colour
from detecture.miner.imaging.levels import Levels
from detecture.miner.imaging.photos import decode_photo, encode_jpeg
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import printable
from detecture.model.memory import within_memory
from detecture.model.predicting.folder import ResultsInfo, results_folder
from detecture.model.predicting.photo_files import PhotoFile, find_photos, name_photos, read_photo_file, shared_levels
from detecture.model.predicting.pictures import LONGEST, SHORTEST, TINT, LegendRow, scaled, with_legend
from detecture.model.predicting.results import OVERLAY
from detecture.schemas.base import FORMAT_VERSION, Record, digest_of
from detecture.schemas.files import write_file, write_together

from .finder import Instance, InstanceFinder
from .settings import Ranking, Settings

COCO_FILE, FOUND = "instances.json", ".found.json"
MOST_DRAWN = 24  # as many as there are colours


class Detection(Record):
    name: str
    score: float
    segmentation: dict[str, Any]  # COCO's run-length encoding


class Found(Record):
    """The contents of `<id>.found.json`, from which a stopped job resumes."""

    format_version: int = FORMAT_VERSION
    photo_digest: str
    levels: Levels | None = None  # black and white, for a photo of more than 8 bits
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
    with results_folder(out, "instances", {"classes": finder.classes, **finder.settings.model_dump()}) as folder:
        report, levels = InstancesReport(folder), shared_levels(paths)
        with progress("Finding instances", len(paths)) as advance:
            for file in name_photos(paths, folder, (FOUND, OVERLAY)):
                try:
                    with within_memory():
                        found = _found(file, levels.get(file.path), folder, finder)
                    report.counts.update(one.name for one in found.rankings[finder.settings.ranking])
                    report.ids[printable(str(file.path))] = file.id
                except Unusable as failure:
                    report.failed[printable(str(file.path))] = str(failure)
                    say(f"Skipped {file.path}: {failure}")
                advance(1)
        write_file(folder / COCO_FILE, json.dumps(as_coco(folder, finder.classes, finder.settings.ranking)))
    report.seconds = time.monotonic() - started
    return report


def as_coco(folder: Path, classes: list[str], ranking: Ranking) -> dict[str, Any]:
    """All results in a folder, those of earlier calls too."""
    coco = CocoWriter("Model-labelled instances", classes)
    for id_, source in ResultsInfo.read(folder).photos.items():
        if found := _read(folder / f"{id_}{FOUND}"):
            name = f"{id_}{Path(source).suffix}" if Path(id_).name != Path(source).name else id_
            coco.add_image(name, found.width, found.height)
            for one in found.rankings[ranking]:
                coco.add_mask(one.name, one.segmentation, score=one.score)
    return coco.document


def _found(file: PhotoFile, levels: Levels | None, folder: Path, finder: InstanceFinder) -> Found:
    """A photo's stored result, or else a new one. A stored result gives way only to its finished successor."""
    data, record = read_photo_file(file.path), folder / f"{file.id}{FOUND}"
    if (found := _read(record)) and (found.photo_digest, found.levels) == (digest_of(data), levels):
        return found
    photo = decode_photo(data, of_set=levels)
    both = finder.find_both(photo)
    rankings = {name: [_detection(one, photo.shape) for one in some] for name, some in both.items()}
    height, width = photo.shape[:2]
    found = Found(photo_digest=digest_of(data), levels=levels, width=width, height=height, rankings=rankings)
    picture = encode_jpeg(_picture(photo, both[finder.settings.ranking]), 90)
    write_together({folder / f"{file.id}{OVERLAY}": picture, record: found.model_dump_json()})
    return found


def _read(path: Path) -> Found | None:
    try:
        return Found.model_validate_json(path.read_bytes())
    except FileNotFoundError, ValueError:
        return None


def _detection(instance: Instance, shape: tuple[int, ...]) -> Detection:
    return Detection(name=instance.name, score=instance.score, segmentation=encode_rle(instance.mask(shape)))


def _picture(photo: np.ndarray, found: list[Instance]) -> np.ndarray:
    photo, drawn = scaled(photo, SHORTEST, LONGEST), list(enumerate(found[:MOST_DRAWN], 1))
    labels = np.zeros(photo.shape[:2], np.uint8)
    for number, instance in sorted(drawn, key=lambda pair: -int((pair[1].logits > 0).sum())):  # small ones on top
        labels[instance.mask(photo.shape)] = number
    entries = [LegendRow(str(number), region_colour(number), one.name, f"{one.score:.2f}") for number, one in drawn]
    footer = f"The best {len(drawn)} of {len(found)}" if len(drawn) < len(found) else "" if found else "None was found"
    return with_legend(draw_overlay(photo, labels, TINT), entries, footer)

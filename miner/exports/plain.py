"""`export`: a run as plain files, in COCO's layout, the Detecture authors', or as label maps."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as rle

from detecture.data_cards import TERMS
from detecture.schemas import DetectureError, Run, Sample
from detecture.schemas.files import safe_name
from detecture.schemas.staging import staged_folder

from ..masks import decode_mask
from ..photos import encode_png, photo_suffix
from ..progress import progress
from ..rle import encode_rle
from ..selection import select
from .report import EXPORTS, ExportReport, left_out_of

Placed = Iterator[tuple[Sample, str]]  # each sample, with its photo's path in the export
UNNAMED = "texture"  # the COCO category of a region that has no class


def export(
    run: str | Path,
    format: str,
    *,
    out: str | Path | None = None,
    images: bool = True,
    skip_pending: bool = False,
    exclude_tags: Collection[str] = (),
) -> ExportReport:
    """Write a run as `coco`, `masks` or `metadata-json`. Every path inside is relative to the folder."""
    if format not in FORMATS:
        raise DetectureError(f"There is no format called {format}. Choose one of {', '.join(FORMATS)}.")
    opened = Run(run)
    selection = select(opened, skip_pending, exclude_tags, need_descriptions=format == "metadata-json")
    left_out, terms = left_out_of([selection]), TERMS[opened.info.terms]
    folder = Path(out).expanduser() if out else EXPORTS / f"{opened.path.resolve().name}-{format}"
    with staged_folder(folder, format) as staging, progress("Exporting", len(selection.ids)) as advance:

        def placed() -> Placed:
            for sample in selection.samples():
                photo = f"images/{safe_name(sample.id)}{photo_suffix(sample.image)}"
                if images:
                    _put(staging / photo, sample.image)
                yield sample, photo
                advance(1)

        index, write = FORMATS[format]
        _put(staging / index, json.dumps(write(staging, placed()), indent=1).encode())
        predicted = "The regions are model-labelled.\n" if opened.info.labelled_by == "model" else ""
        _put(staging / "TERMS.txt", f"{terms.credit}\n{terms.terms}\n{predicted}".encode())
    return ExportReport(folder, format, {opened.info.split: len(selection.ids)}, left_out, images, [terms.terms])


def _coco(folder: Path, samples: Placed) -> Any:
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for sample, photo in samples:
        size = {"width": sample.width, "height": sample.height}
        images.append({"id": len(images) + 1, "file_name": photo.removeprefix("images/"), **size, **_about(sample)})
        labels = np.asfortranarray(decode_mask(sample.label_map))
        for region in sample.regions:
            encoded = encode_rle(labels == region.label)
            place = {"id": len(annotations) + 1, "image_id": len(images), "iscrowd": 0}
            shape = {"segmentation": encoded}
            annotations.append(place | shape | {"bbox": rle.toBbox(encoded).tolist()} | region.model_dump())
    names = sorted({annotation["class_name"] or UNNAMED for annotation in annotations})
    ids = {name: id_ for id_, name in enumerate(names, 1)}
    return {
        "info": {"description": "Texture regions mined by Detecture"},
        "licenses": [],
        "images": images,
        "categories": [{"id": id_, "name": name, "supercategory": UNNAMED, "isthing": 0} for name, id_ in ids.items()],
        "annotations": [one | {"category_id": ids[one["class_name"] or UNNAMED]} for one in annotations],
    }


def _masks(folder: Path, samples: Placed) -> Any:
    entries = []
    for sample, photo in samples:
        mask = f"masks/{safe_name(sample.id)}.png"
        _put(folder / mask, sample.label_map)
        regions = [region.model_dump() for region in sample.regions]
        entries.append({"id": sample.id, "image_path": photo, "mask_path": mask, **_about(sample), "regions": regions})
    return entries


def _metadata_json(folder: Path, samples: Placed) -> Any:
    entries = []
    for sample, photo in samples:
        labels, textures = decode_mask(sample.label_map), []
        for region in sample.regions:
            mask = f"masks/{safe_name(sample.id)}_{region.label}.png"
            _put(folder / mask, encode_png((labels == region.label) * np.uint8(255)))
            textures.append({"description": region.description, "mask_path": mask})
        entries.append({"id": sample.id, "image_path": photo, "base_id": sample.base_id, "textures": textures})
    return entries


def _about(sample: Sample) -> dict[str, Any]:
    return {"sample_id": sample.id, "base_id": sample.base_id, "mining_score": sample.score, "tags": sample.tags}


def _put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:  # two ids that differ only in case must not become one file
        file.write(content)


FORMATS: dict[str, tuple[str, Callable[[Path, Placed], Any]]] = {
    "coco": ("annotations.json", _coco),
    "masks": ("regions.json", _masks),
    "metadata-json": ("metadata.json", _metadata_json),
}

"""`export`: a run as plain files, in COCO's layout, the Detecture authors', or as label maps."""

import json
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from detecture.data_cards import TERMS
from detecture.miner.imaging.coco import CocoWriter, encode_rle
from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.photos import encode_png, photo_suffix
from detecture.miner.runs.selection import select
from detecture.miner.support.progress import progress
from detecture.schemas import DetectureError, Run, Sample
from detecture.schemas.files import safe_name
from detecture.schemas.staging import staged_folder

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

        names = {one.class_name or UNNAMED for sample in selection.samples(pictures=False) for one in sample.regions}
        index, write = FORMATS[format]
        _put(staging / index, json.dumps(write(staging, placed(), sorted(names)), indent=1).encode())
        predicted = "The regions are model-labelled.\n" if opened.info.labelled_by == "model" else ""
        _put(staging / "TERMS.txt", f"{terms.credit}\n{terms.terms}\n{predicted}".encode())
    return ExportReport(folder, format, {opened.info.split: len(selection.ids)}, left_out, images, [terms.terms])


def _coco(folder: Path, samples: Placed, class_names: list[str]) -> Any:
    coco = CocoWriter("Texture regions mined by Detecture", class_names, supercategory=UNNAMED, isthing=0)
    for sample, photo in samples:
        coco.add_image(photo.removeprefix("images/"), sample.width, sample.height, **_about(sample))
        labels = np.asfortranarray(decode_mask(sample.label_map))
        for region in sample.regions:
            coco.add_mask(region.class_name or UNNAMED, encode_rle(labels == region.label), **region.model_dump())
    return coco.document


def _masks(folder: Path, samples: Placed, class_names: list[str]) -> Any:
    entries = []
    for sample, photo in samples:
        mask = f"masks/{safe_name(sample.id)}.png"
        _put(folder / mask, sample.label_map)
        regions = [region.model_dump() for region in sample.regions]
        entries.append({"id": sample.id, "image_path": photo, "mask_path": mask, **_about(sample), "regions": regions})
    return entries


def _metadata_json(folder: Path, samples: Placed, class_names: list[str]) -> Any:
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


FORMATS: dict[str, tuple[str, Callable[[Path, Placed, list[str]], Any]]] = {
    "coco": ("annotations.json", _coco),
    "masks": ("regions.json", _masks),
    "metadata-json": ("metadata.json", _metadata_json),
}

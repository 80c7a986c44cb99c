"""The layouts of plain files. Every path in an index is relative to that index."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from detecture.miner.imaging.coco import CocoWriter, Json, encode_rle
from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.photos import decode_photo, encode_jpeg, encode_png, photo_suffix
from detecture.schemas import DetectureError
from detecture.schemas.export import MMSEG_SETTINGS, ExportedClass
from detecture.schemas.files import safe_name

from .classes import NO_CLASS
from .plan import Entry, ExportPlan

Placed = Iterator[tuple[Entry, str, str]]  # each entry, with the stem of its files and its photo's path
UNNAMED = "texture"  # the COCO category of a region that has no class


def write_regions(folder: Path, format: str, plan: ExportPlan, split: str, images: bool) -> None:
    """One split, in a layout that keeps its regions apart."""
    index, write = REGION_LAYOUTS[format]
    _put_json(folder / index, write(folder, _placed(plan.entries(split), folder, "images", images), plan))


def write_semantic(folder: Path, plan: ExportPlan, images: bool) -> None:
    """Masks of class ids, as mmsegmentation's `BaseSegDataset` reads them."""
    if len(table := plan.classes.table) >= NO_CLASS:
        raise DetectureError(
            f"These runs have {len(table):,} classes, and an 8-bit mask holds {NO_CLASS - 1}. "
            "Use --format masks or coco, or mine with a --classes table that has fewer names."
        )
    rows = []
    for split in plan.splits:
        for entry, stem, photo in _placed(plan.entries(split), folder, f"img_dir/{split}", images):
            class_ids = np.full(256, NO_CLASS, np.uint8)  # indexed by label
            for region in entry.sample.regions:
                class_ids[region.label] = NO_CLASS if region.class_id is None else region.class_id
            mask = f"ann_dir/{split}/{stem}.png"
            _put(folder / mask, encode_png(cv2.LUT(decode_mask(entry.sample.label_map), class_ids)))
            rows.append(_listed(entry, photo, mask) | {"split": split})
    suffix = _one_suffix(folder, rows)
    _put_json(folder / "samples.json", rows)
    settings = {"img_suffix": suffix, "seg_map_suffix": ".png", "ignore_index": NO_CLASS, "reduce_zero_label": False}
    _put_json(folder / MMSEG_SETTINGS, settings | {"metainfo": _metainfo(table)})


def _one_suffix(folder: Path, rows: Sequence[Json]) -> str:
    """mmsegmentation would pass over the photos that have another. Among JPEGs, a PNG becomes one too."""
    pngs = [row for row in rows if row["image_path"].endswith(".png")]
    if len(pngs) == len(rows):
        return ".png"
    for row in pngs:
        png, row["image_path"] = folder / row["image_path"], f"{row['image_path'].removesuffix('.png')}.jpg"
        if png.exists():
            _put(folder / row["image_path"], encode_jpeg(decode_photo(png.read_bytes())))
            png.unlink()
    return ".jpg"


def _metainfo(table: Sequence[ExportedClass]) -> Json:
    """Lists indexed by id, so an id that no class has takes a place too."""
    by_id = {one.id: (one.name, one.colour) for one in table}
    places = [by_id.get(id_, (f"unused {id_}", (0, 0, 0))) for id_ in range(max(by_id) + 1)]
    return {"classes": [name for name, _ in places], "palette": [colour for _, colour in places]}


def _coco(folder: Path, placed: Placed, plan: ExportPlan) -> Json:
    ids = {one.name: one.id for one in plan.classes.table}
    if plan.classes.has_classless_regions:
        ids.setdefault(UNNAMED, max(NO_CLASS, max(ids.values()) + 1) if ids else 1)
    coco = CocoWriter("Texture regions mined by Detecture", ids, supercategory=UNNAMED, isthing=0)
    for entry, _, photo in placed:
        coco.add_image(photo.removeprefix("images/"), entry.sample.width, entry.sample.height, **_about(entry))
        labels = np.asfortranarray(decode_mask(entry.sample.label_map))
        for region in entry.regions:
            coco.add_mask(region["class_name"] or UNNAMED, encode_rle(labels == region["label"]), **region)
    return coco.document


def _masks(folder: Path, placed: Placed, plan: ExportPlan) -> list[Json]:
    rows = []
    for entry, stem, photo in placed:
        _put(folder / (mask := f"masks/{stem}.png"), entry.sample.label_map)
        rows.append(_listed(entry, photo, mask))
    return rows


def _metadata_json(folder: Path, placed: Placed, plan: ExportPlan) -> list[Json]:
    rows = []
    for (sample, origin, _), stem, photo in placed:
        labels, textures = decode_mask(sample.label_map), []
        for region in sample.regions:
            mask = f"masks/{stem}_{region.label}.png"
            _put(folder / mask, encode_png((labels == region.label) * np.uint8(255)))
            textures.append(region.model_dump(include={"description", "class_id", "class_name"}) | {"mask_path": mask})
        rows.append({"id": sample.id, "image_path": photo, "base_id": sample.base_id, **origin, "textures": textures})
    return rows


def _placed(entries: Iterable[Entry], folder: Path, photos: str, images: bool) -> Placed:
    taken = set()
    for entry in entries:
        stem = safe_name(entry.sample.id)
        while stem.casefold() in taken:  # on Windows and macOS, A and a are one file
            stem += "+"
        taken.add(stem.casefold())
        photo = f"{photos}/{stem}{photo_suffix(entry.sample.image)}"
        if images:
            _put(folder / photo, entry.sample.image)
        yield entry, stem, photo


def _listed(entry: Entry, photo: str, mask: str) -> Json:
    return {"id": entry.sample.id, "image_path": photo, "mask_path": mask, **_about(entry), "regions": entry.regions}


def _about(entry: Entry) -> Json:
    sample = entry.sample
    about = {"sample_id": sample.id, "base_id": sample.base_id, "mining_score": sample.score, "tags": sample.tags}
    return about | entry.origin


def _put_json(path: Path, content: Any) -> None:
    _put(path, json.dumps(content, indent=1).encode())


def _put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)


REGION_LAYOUTS: dict[str, tuple[str, Callable[[Path, Placed, ExportPlan], Any]]] = {
    "coco": ("annotations.json", _coco),
    "masks": ("regions.json", _masks),
    "metadata-json": ("metadata.json", _metadata_json),
}

"""RWTD and STLD: a folder of photos beside a folder of label pictures, in which both values are regions."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast

import numpy as np

from detecture.miner.imaging.photos import SUFFIXES
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.sources.corpus import MaskFile, Photo, keyed, pair
from detecture.miner.sources.tree import Tree
from detecture.schemas import DetectureError

from .cases import Case, Dataset, case_of_files, decode_values

LABEL_FOLDERS = ("labels", "labeles", "masks")  # RWTD's own is spelled the second way


def open_pairs(path: Path) -> Dataset:
    tree = Tree(path)
    photos, labels = (keyed(tree.files(folder, SUFFIXES), folder) for folder in _folders(tree, path))
    items = {item.id: item for item in pair(photos, labels)}
    for problem in (item.problem for item in items.values() if item.problem):
        raise DetectureError(f"In {path}, {problem}. Keep one of them.")
    if not any(item.photo and item.mask for item in items.values()):
        raise DetectureError(f"In {path}, no photo has a label picture of the same name.")

    def read(ids: Collection[str]) -> Iterator[Case]:
        for id_ in ids:
            photo = items[id_].photo or tree.file(f"images/{id_}")  # a missing one fails when it is read
            yield case_of_files(id_, photo.read, _two_regions(cast(MaskFile, items[id_].mask).file, path), path)

    dataset = Dataset("two-texture folder", {id_: id_ for id_ in items}, read, two_textures=True)
    return dataset.without([id_ for id_, item in items.items() if not item.mask], "with no label picture")


def _folders(tree: Tree, path: Path) -> tuple[str, str]:
    """The folders of photos and of labels: at the top, or in the one folder there, as an archive has them."""
    for top in ["", *(tree.children() if len(tree.children()) == 1 else [])]:
        found = {name.lower(): f"{top}/{name}".lstrip("/") for name in tree.children(top)}
        if "images" in found and (labels := next((found[name] for name in LABEL_FOLDERS if name in found), None)):
            return found["images"], labels
    raise DetectureError(
        f"{path} is not a run, an export (Hugging Face, masks or metadata-json), a metadata.json, "
        "or a folder with images/ and labels/. To evaluate on a labelled corpus, mine it first."
    )


def _two_regions(file: Photo, root: Path) -> np.ndarray:
    """(H, W) uint8: 1 where the label picture has its lower value, and 2 where it has the higher."""
    try:
        pixels = decode_values(file.read())
    except (OSError, Unusable) as bad:
        raise DetectureError(f"{root}/{file.name} cannot be read as labels: {bad}.") from None
    values, counts = np.unique(pixels, return_counts=True)
    # Smoothing an edge leaves a few pixels of many greys. A third region has many pixels of one.
    between = counts[1:-1] / pixels.size
    if len(values) > 2 and (pixels.max() < 128 or between.max() > 0.01 or between.sum() > 0.2):
        raise DetectureError(
            f"{root}/{file.name} has {len(values)} values, where RWTD and STLD have two. "
            "For more regions, mine the folder with `detecture-miner mine folder`, or list it in a metadata.json."
        )
    return (pixels > (float(values[0]) + float(values[-1])) / 2).astype(np.uint8) + 1

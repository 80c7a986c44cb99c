"""RWTD and STLD: a folder of photos beside a folder of label pictures, in which both values are regions."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from detecture.miner.photos import SUFFIXES
from detecture.miner.rejection import Unusable
from detecture.miner.sources.tree import File, Tree
from detecture.schemas import DetectureError

from .cases import Case, Dataset, case_of_files, decode_values

LABEL_FOLDERS = ("labels", "labeles", "masks")  # RWTD's own is spelled the second way


def open_pairs(path: Path) -> Dataset:
    tree = Tree(path)
    photos, labels = (_by_id(tree, folder) for folder in _folders(tree, path))
    if not photos.keys() & labels.keys():
        raise DetectureError(f"In {path}, no photo has a label picture of the same name.")

    def read(ids: Collection[str]) -> Iterator[Case]:
        for id_ in ids:
            photo = photos.get(id_) or tree.file(f"images/{id_}")  # a missing one fails when it is read
            yield case_of_files(id_, photo.read, _two_regions(labels[id_]), path)

    dataset = Dataset("two-texture folder", {id_: id_ for id_ in photos | labels}, read, two_textures=True)
    return dataset.without(photos.keys() - labels.keys(), "with no label picture")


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


def _by_id(tree: Tree, folder: str) -> dict[str, File]:
    files = defaultdict(list)
    for file in tree.files(folder, SUFFIXES):
        files[str(PurePosixPath(file.name).relative_to(folder).with_suffix(""))].append(file)
    for first, *others in files.values():
        if others:
            raise DetectureError(f"{tree.path} has both {first.name} and {others[0].name}. Keep one of them.")
    return {id_: first for id_, (first,) in files.items()}


def _two_regions(file: File) -> np.ndarray:
    """(H, W) uint8: 1 where the label picture has its lower value, and 2 where it has the higher."""
    try:
        pixels = decode_values(file.read())
    except (OSError, Unusable) as bad:
        raise DetectureError(f"{file.root}/{file.name} cannot be read as labels: {bad}.") from None
    values, counts = np.unique(pixels, return_counts=True)
    # Smoothing an edge leaves a few pixels of many greys. A third region has many pixels of one.
    between = counts[1:-1] / pixels.size
    if len(values) > 2 and (pixels.max() < 128 or between.max() > 0.01 or between.sum() > 0.2):
        raise DetectureError(
            f"{file.root}/{file.name} has {len(values)} values, where RWTD and STLD have two. "
            "For more regions, mine the folder with `detecture-miner mine folder`, or list it in a metadata.json."
        )
    return (pixels > (float(values[0]) + float(values[-1])) / 2).astype(np.uint8) + 1

"""Finding the photos in a folder, without taking our own outputs for photos."""

from functools import cache
from pathlib import Path

from detecture.miner.imaging.photos import SUFFIXES
from detecture.miner.sources.tree import File, Tree
from detecture.schemas import DetectureError
from detecture.schemas.folders import MANIFEST, is_output_folder


def photos_in(root: str | Path) -> list[File]:
    """The photos at any depth in a folder or a zip. It is an error if there are none."""
    tree = Tree(root)
    files = tree.files("", SUFFIXES)
    if not files:
        raise DetectureError(f"{root} holds no photos ({', '.join(sorted(SUFFIXES))}).")
    is_output = cache(lambda folder: holds_outputs(tree.path / folder, tree.path))
    return files if tree.zipped else [file for file in files if not is_output(file.name.rpartition("/")[0])]


def holds_outputs(folder: Path, named: Path) -> bool:
    """Whether the pictures in a folder are ours: label maps, overlays, a review page's, or an export's copies.

    An export's photos count as photos if the user `named` that export or a place within it.
    """
    for place in (folder, *folder.parents):
        if is_output_folder(place):
            first, second, *_ = *folder.relative_to(place).parts, "", ""
            of_photos = first in ("images", "img_dir") or (second == "images" and first not in ("masks", "ann_dir"))
            is_exported_photo = of_photos and (place / MANIFEST).exists()
            return not (is_exported_photo and named.is_relative_to(place))
    return False

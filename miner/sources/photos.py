"""Photos that have no masks. A model that the caller passes in predicts them."""

from collections import Counter
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, Protocol

import numpy as np

from detecture.schemas import DetectureError
from detecture.schemas.run import INFO

from ..classes import ClassTable
from ..photos import SUFFIXES, decode_photo
from .corpus import Corpus, clean_id, keyed, pair
from .tree import File, Tree

SIDE = 1024  # a longer photo is labelled at this size, and its mask is enlarged
SHARD_SIZE = 16  # small, since each photo takes seconds and a kill costs a shard
_UNREADABLE = {".heic", ".heif"}  # listed, so that a phone's photos are reported and not passed over
_OUTPUT_MARKERS = (INFO, ".detecture-output.json")


class Labeller(Protocol):
    @property
    def classes(self) -> ClassTable: ...

    @property
    def settings(self) -> dict[str, Any]:
        """JSON values that change whenever the same photo could get another mask."""

    def label(self, photo: np.ndarray) -> np.ndarray:
        """(H, W, 3) uint8 RGB photo -> (H, W) uint16 ids of `classes`."""


class PredictedMask(NamedTuple):
    photo: File
    labeller: Labeller

    @property
    def name(self) -> str:
        return self.photo.name

    def read(self) -> np.ndarray:
        return self.labeller.label(decode_photo(self.photo.read(), SIDE))

    def stamp(self) -> object:
        return None  # the photo has its own, and the labeller's settings are the run's


def open_corpus(root: str | Path, labeller: Labeller, split: str = "train") -> Corpus:
    """`root` is a folder or a zip with photos at any depth. `split` only names the run."""
    tree = Tree(root)
    files = _less_outputs(tree, tree.files("", SUFFIXES | _UNREADABLE))
    if not files:
        raise DetectureError(f"{root} holds no photos ({', '.join(sorted(SUFFIXES))}).")
    photos = keyed(files, "")
    repeats = Counter(key for key, _ in photos)  # a.jpg beside a.png: both are photos, so both keep their suffix
    photos = [(key if repeats[key] == 1 else clean_id(file.name), file) for key, file in photos]
    return Corpus(
        pair(photos, photos, lambda file: PredictedMask(file, labeller)),
        labeller.classes,
        split,
        tree.path,
        settings=labeller.settings,
        labelled_by="model",
        shard_size=SHARD_SIZE,
        parallel=False,
    )


def _less_outputs(tree: Tree, files: list[File]) -> list[File]:
    """Without the pictures in Detecture's own folders, such as a run's review page or `predict`'s label maps."""
    folders = {file: PurePosixPath(file.name).parents[:-1] for file in files}
    outputs = {
        folder
        for folder in set().union(*folders.values())
        if any((tree.path / folder / marker).exists() for marker in _OUTPUT_MARKERS)
    }
    return [file for file in files if outputs.isdisjoint(folders[file])]

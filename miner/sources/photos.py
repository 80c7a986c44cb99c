"""Photos that have no masks. A model that the caller passes in predicts them."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from detecture.miner.classes import ClassTable
from detecture.miner.imaging.photos import decode_photo

from .corpus import Corpus, Photo, clean_id, keyed, pair
from .deep_photos import levelled
from .files.finding import photos_in

SIDE = 1024  # a longer photo is labelled at this size, and its mask is enlarged
SHARD_SIZE = 16  # small, since each photo takes seconds and a kill costs a shard


class Labeller(Protocol):
    @property
    def classes(self) -> ClassTable: ...

    @property
    def settings(self) -> dict[str, Any]:
        """JSON values that change whenever the same photo could get another mask."""

    def label(self, photo: np.ndarray) -> np.ndarray:
        """(H, W, 3) uint8 RGB photo -> (H, W) uint16 ids of `classes`."""


class PredictedMask(NamedTuple):
    photo: Photo
    labeller: Labeller

    @property
    def name(self) -> str:
        return self.photo.name

    def read(self) -> np.ndarray:
        return self.labeller.label(decode_photo(self.photo.read(), SIDE))

    def stamp(self, exact: bool = False) -> object:
        return self.photo.stamp(exact)  # the labeller's settings are the run's


def open_corpus(root: str | Path, labeller: Labeller, split: str = "train") -> Corpus:
    """`root` is a folder or a zip with photos at any depth. `split` only names the run."""
    photos = keyed(photos_in(root), "")
    repeats = Counter(key for key, _ in photos)  # a.jpg beside a.png: both are photos, so both keep their suffix
    photos = [(key if repeats[key] == 1 else clean_id(file.name), file) for key, file in photos]
    files = [file for _, file in photos]
    shown = dict(zip(files, levelled(files), strict=True))
    return Corpus(
        pair(photos, photos, lambda file: PredictedMask(shown[file], labeller)),
        labeller.classes,
        split,
        Path(root).expanduser().resolve(),
        settings=labeller.settings,
        labelled_by="model",
        shard_size=SHARD_SIZE,
        parallel=False,
        upright_masks=True,
        layout="photos without masks",
    )

"""Small scenes composed from the texture photos inside scikit-image, for trying everything with no download."""

import io
from functools import cache, lru_cache
from typing import IO, NamedTuple

import numpy as np
from PIL import Image, ImageOps
from skimage import data

from detecture.miner.classes import ClassInfo, ClassTable, Kind
from detecture.miner.imaging.photos import encode_jpeg
from detecture.schemas import DetectureError

from .corpus import Corpus, Item

HEIGHT, WIDTH = 288, 384
SCENES = 40
FIRST_SEED = {"val": 0, "train": 1000}
# Class id -> name, the grey photo, and the colours of its shadows and highlights.
MATERIALS = {
    1: ("brick", "brick", (96, 28, 18), (238, 176, 140)),
    2: ("grass", "grass", (16, 48, 12), (160, 205, 90)),
    3: ("gravel", "gravel", (38, 38, 42), (215, 212, 205)),
    4: ("straw", "grass", (92, 62, 14), (250, 222, 130)),
    5: ("slate tiles", "brick", (30, 44, 72), (160, 185, 215)),
    6: ("plaster", "moon", (176, 160, 134), (250, 243, 226)),
}
BALL = 7


class DemoPhoto(NamedTuple):
    name: str
    seed: int

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.read())

    def read(self) -> bytes:
        return _compose(self.seed)[0]

    def stamp(self, exact: bool = False) -> int:
        return self.seed


class DemoMask(NamedTuple):
    name: str
    seed: int

    def read(self) -> np.ndarray:
        return _compose(self.seed)[1]

    def stamp(self, exact: bool = False) -> int:
        return self.seed


def open_corpus(split: str = "val") -> Corpus:
    if split not in FIRST_SEED:
        raise DetectureError(f"The demo has no split called {split}. Choose train or val.")
    seeds = {f"demo_{split}_{number:03d}": FIRST_SEED[split] + number for number in range(SCENES)}
    items = [Item(id_, DemoPhoto(id_, seed), DemoMask(id_, seed)) for id_, seed in seeds.items()]
    classes = [ClassInfo(id_, material[0], Kind.TEXTURE) for id_, material in MATERIALS.items()]
    return Corpus(items, ClassTable([*classes, ClassInfo(BALL, "ball", Kind.OBJECT)]), split, None, terms="demo")


@lru_cache(maxsize=1)
def _compose(seed: int) -> tuple[bytes, np.ndarray]:
    """A JPEG and its (H, W) mask. Some scenes have one texture only, or a ball, to give something to reject."""
    random = np.random.default_rng(seed)
    rows, columns = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
    classes = random.choice(list(MATERIALS), random.choice([1, 2, 3, 3, 3, 4, 4, 5]), replace=False)

    # Each texture takes the pixels nearest its own centre, in a gently waving plane.
    waves, phases = random.uniform(25, 70, 2), random.uniform(0, 2 * np.pi, 2)
    y, x = rows + 16 * np.sin(columns / waves[0] + phases[0]), columns + 16 * np.sin(rows / waves[1] + phases[1])
    centres = random.uniform(0.05, 0.95, (len(classes), 2)) * (HEIGHT, WIDTH)
    mask = classes[np.argmin([(y - cy) ** 2 + (x - cx) ** 2 for cy, cx in centres], axis=0)].astype(np.uint8)

    photo = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    for id_ in classes:
        _, texture, shadow, highlight = MATERIALS[id_]
        grey = np.rot90(_texture(texture), int(random.integers(4)))
        top, left = random.integers(grey.shape[0] - HEIGHT), random.integers(grey.shape[1] - WIDTH)
        shades = np.linspace(shadow, highlight, 256).astype(np.uint8)  # (256, 3)
        photo[mask == id_] = shades[grey[top : top + HEIGHT, left : left + WIDTH][mask == id_]]

    if random.random() < 0.3:
        (cy, cx), radius = random.uniform(0.3, 0.7, 2) * (HEIGHT, WIDTH), random.uniform(20, 90)
        inside = np.hypot(rows - cy, columns - cx) < radius
        light = 1 - np.hypot(rows - cy + radius / 3, columns - cx + radius / 3)[inside] / (1.9 * radius)
        photo[inside], mask[inside] = light[:, None] * (250, 80, 150), BALL
    return encode_jpeg(photo, 90), mask


@cache
def _texture(name: str) -> np.ndarray:
    """(512, 512) uint8, stretched over the whole range of greys."""
    return np.asarray(ImageOps.autocontrast(Image.fromarray(getattr(data, name)()), cutoff=1))

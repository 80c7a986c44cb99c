"""Mosaics of one to eight textures with their true labels, made from a seed and scikit-image's bundled photos."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator
from skimage import data

SIDE = 512
CANVAS = 768  # a texture is made this large, so that it can be turned without showing its corners
Y, X = np.mgrid[:CANVAS, :CANVAS].astype(np.float32)


def mosaic(seed: int) -> tuple[np.ndarray, np.ndarray]:
    """An (H, W, 3) photo and its (H, W) labels from 1 on. The count goes round with the seed; half are grey."""
    random, count = np.random.default_rng(seed), 1 + seed % 8
    labels, coloured = _layout(random, count), seed // 8 % 2
    photo = np.zeros((SIDE, SIDE, 3), np.uint8)
    for label, kind in enumerate(random.permutation(len(TEXTURES))[:count], 1):
        turn = cv2.getRotationMatrix2D((CANVAS / 2, CANVAS / 2), random.uniform(0, 180), 1)
        turn[:, 2] -= (CANVAS - SIDE) / 2
        pattern = cv2.warpAffine(TEXTURES[kind](random).astype(np.float32), turn, (SIDE, SIDE))
        pattern = (pattern - pattern.mean()) / pattern.std() + 0.2 * random.normal(size=pattern.shape)
        colour = random.uniform(70, 180, 3) if coloured else np.full(3, 128)
        photo[labels == label] = (colour + random.uniform(15, 35) * pattern[..., None]).clip(0, 255)[labels == label]
    return photo, labels


def _layout(random: Generator, count: int) -> np.ndarray:
    """Cells, wavy bands or rings. No region has under a third of its even share."""
    while True:
        shape, bend = random.integers(3), random.uniform(0, 25)
        y, x = ((axis + bend * _noise(random, 50))[:SIDE, :SIDE] for axis in (Y, X))
        if shape == 0 or count > 5:
            labels = np.argmin([np.hypot(y - row, x - col) for row, col in random.uniform(0, SIDE, (count, 2))], 0)
        else:
            angle, (row, col) = random.uniform(0, np.pi), random.uniform(100, SIDE - 100, 2)
            height = y * np.sin(angle) + x * np.cos(angle) if shape == 1 else np.hypot(y - row, x - col)
            labels = np.digitize(height, np.quantile(height, np.cumsum(random.dirichlet([6] * count))[:-1]))
        if np.bincount(labels.ravel(), minlength=count).min() > labels.size / count / 3:
            return labels.astype(np.uint8) + 1


def _noise(random: Generator, width: float, length: float | None = None) -> np.ndarray:
    """(CANVAS, CANVAS) with a deviation of 1, and blobs of about this size in pixels."""
    shape = round(CANVAS / width) + 1, round(CANVAS / (length or width)) + 1
    noise = cv2.resize(random.normal(size=shape).astype(np.float32), (CANVAS, CANVAS), interpolation=cv2.INTER_CUBIC)
    return noise / noise.std()


def _wave(random: Generator, axis: np.ndarray, period: float) -> np.ndarray:
    return np.sin(2 * np.pi * (axis + 0.05 * period * _noise(random, 30)) / period)


def _weave(random: Generator) -> np.ndarray:
    period = random.uniform(8, 24)
    return np.tanh(3 * _wave(random, X, period) * _wave(random, Y, period))


def _to_nearest_dot(random: Generator, spacing: float) -> np.ndarray:
    return cv2.distanceTransform((random.random((CANVAS, CANVAS)) > spacing**-2).view(np.uint8), cv2.DIST_L2, 5)


def _tiled(photo: np.ndarray, random: Generator) -> np.ndarray:
    zoom = random.uniform(0.5, 1)
    small = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return np.pad(small, (0, CANVAS - len(small)), "reflect")


TEXTURES: list[Callable[[Generator], np.ndarray]] = [
    lambda random: _tiled(data.brick(), random),
    lambda random: _tiled(data.grass(), random),
    lambda random: _tiled(data.gravel(), random),
    lambda random: _noise(random, random.uniform(1.5, 3)),  # sand
    lambda random: _noise(random, random.uniform(2, 4), random.uniform(20, 60)),  # fibres
    lambda random: _wave(random, X, random.uniform(6, 20)),  # stripes
    lambda random: np.tanh(4 * _noise(random, random.uniform(6, 11))),  # blotches
    lambda random: -np.exp(-8 * _noise(random, random.uniform(10, 16)) ** 2),  # veins
    lambda random: np.tanh(3 - _to_nearest_dot(random, random.uniform(10, 16))),  # spots
    _weave,
]

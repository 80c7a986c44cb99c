"""The stock that the network learns from: turned and scaled windows on the examples, which DINOv2 sees once.

Their number is fixed, so neither time nor memory grows with the examples. Labels count from 1, and 0 is unlabelled.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from .features import CELL, WINDOW, window_features

SIDE = WINDOW * CELL
CROP = 10  # cells along the side of what one step sees of a window
EXACT = 0.5  # the share of windows that keep whole pixels, so that the finest detail is learnt as sharp as it is
CANDIDATES = 6  # places, of which a window takes the one that is farthest from the earlier windows


class Window(NamedTuple):
    pixels: Tensor  # (SIDE, SIDE, 3) uint8
    features: Tensor  # (WINDOW, WINDOW, CHANNELS)
    labels: Tensor  # (SIDE, SIDE) uint8


def cut_windows(
    photo: np.ndarray, labels: np.ndarray, count: int, worth: np.ndarray, rng: np.random.Generator, device: torch.device
) -> Iterator[Window]:
    """Windows that are spread over the labelled pixels of an (H, W, 3) photo. `worth` is a pixel's, by its label."""
    centres, inset = np.empty((0, 2)), np.minimum(np.array(labels.shape) / 2, 0.45 * SIDE)
    for candidates in _drawn_pixels(labels, worth, count * CANDIDATES, rng).reshape(count, CANDIDATES, 2):
        near = np.clip(candidates + rng.uniform(-0.2, 0.2, 2) * SIDE, inset, labels.shape - inset)
        best = np.exp(-np.square((near[:, None] - centres) / (SIDE / 2)).sum(2)).sum(1).argmin()
        centres = np.vstack([centres, near[best]])
        pixels, turned_labels = _turned(photo, labels, near[best], rng.random() < EXACT, rng)
        if not turned_labels.any():  # a few labels in a corner may be turned out of it
            pixels, turned_labels = _turned(photo, labels, near[best], True, rng)
        relit = _relit(torch.from_numpy(pixels)[None], rng)[0].round().byte()
        features = window_features(relit.numpy(), device).to("cpu", torch.bfloat16)
        yield Window(relit, features, torch.from_numpy(turned_labels))


class Crops:
    """Batches of small crops, each around a labelled cell."""

    def __init__(self, windows: Sequence[Window], worth: np.ndarray, rng: np.random.Generator) -> None:
        self.windows, self.rng = windows, rng
        cells = np.stack([worth[one.labels].reshape(WINDOW, CELL, WINDOW, CELL).sum((1, 3)) for one in windows])
        self.running_worth = cells.cumsum()

    def batch(self, size: int) -> tuple[Tensor, Tensor, Tensor]:
        """Their pixels, features and labels, with the axes of a `Window` after the first."""
        cells = self.running_worth.searchsorted(self.rng.random(size) * self.running_worth[-1], "right")
        places = zip(*np.unravel_index(cells, (len(self.windows), WINDOW, WINDOW)), strict=True)
        pixels, features, labels = map(torch.stack, zip(*(self._crop(*place) for place in places), strict=True))
        return _relit(pixels, self.rng), features, labels

    def _crop(self, number: int, row: int, column: int) -> list[Tensor]:
        top, left = np.clip((row, column) - self.rng.integers(1, CROP - 1, 2), 0, WINDOW - CROP)
        flips = np.flatnonzero(self.rng.integers(2, size=2)).tolist()
        transposed, parts = int(self.rng.integers(2)), []
        for part, step in zip(self.windows[number], (CELL, 1, CELL), strict=True):
            part = part[top * step : (top + CROP) * step, left * step : (left + CROP) * step]
            parts.append(part.flip(flips).transpose(0, transposed))
        return parts


def _drawn_pixels(labels: np.ndarray, worth: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 2) rows and columns, drawn in proportion to their worth."""

    def drawn(weights: np.ndarray, size: int | None = None) -> np.ndarray:
        return np.asarray(rng.choice(len(weights), size, p=weights / weights.sum()))

    rows = drawn(np.array([worth[row].sum() for row in labels]), count)
    return np.array([(row, drawn(worth[labels[row]])) for row in rows])


def _turned(
    photo: np.ndarray, labels: np.ndarray, centre: np.ndarray, exact: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The window around a (row, column). An `exact` one is only mirrored and turned by right angles."""
    angle = rng.integers(4) * np.pi / 2 if exact else rng.uniform(0, 2 * np.pi)
    scale = 1 if exact else np.exp(rng.uniform(-0.25, 0.25))
    turn = (
        scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (rng.choice([-1, 1]), 1)
    )
    corner = np.maximum(centre - 1.5 * SIDE, 0).astype(int)  # OpenCV warps no picture with a side above 32,767
    near = tuple(slice(start, start + 3 * SIDE) for start in corner)
    warp = np.c_[turn, np.round((centre - corner)[::-1] - turn @ (SIDE / 2, SIDE / 2))]
    size, inverse = (SIDE, SIDE), cv2.WARP_INVERSE_MAP
    return (
        cv2.warpAffine(photo[near], warp, size, flags=inverse | cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT),
        cv2.warpAffine(labels[near], warp, size, flags=inverse | cv2.INTER_NEAREST),
    )


def _relit(pixels: Tensor, rng: np.random.Generator) -> Tensor:
    """(N, H, W, 3) -> the same as float32, each with another brightness and contrast."""
    gain, lift = torch.from_numpy(rng.uniform(-1, 1, (2, len(pixels), 1, 1, 1))).float()
    return ((pixels - 115.0) * (0.2 * gain).exp() + (115 + 15 * lift)).clamp_(0, 255)

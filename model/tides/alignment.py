"""Stage A: how well each text fits each patch of a photo, and each whole window."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from detecture.miner.imaging.photos import shrunk
from detecture.model.networks.pixels import enlarged, resized

from .encoders import DualEncoder
from .settings import Settings


class Alignment(NamedTuple):
    patches: np.ndarray  # (T, h, w): each text's score on a grid over the whole photo
    windows: np.ndarray  # (windows, T): its cosine with each whole window


def align_texts(
    photo: np.ndarray, encoder: DualEncoder, texts: Tensor, starts: list[int], settings: Settings
) -> Alignment:
    """Average the patch scores of the windows of each size, and then the sizes. The texts add no encoding.

    The rows of `texts` from one of `starts` to the next are words for one thing, which takes the best of their scores.
    """
    longest, cell = settings.longest_side, settings.patch_size
    rows, columns = shrunk((photo.shape[0] * longest, photo.shape[1] * longest), longest // cell)
    picture = resized(photo, rows * cell, columns * cell)
    scales, wholes = [], []
    for size in settings.window_sizes:
        stride = min(size, max(size / 2, settings.least_stride)) / size
        windows = list(product(*(_spans(length, size // cell, stride) for length in (rows, columns))))
        crops = [picture[y.start * cell : y.stop * cell, x.start * cell : x.stop * cell] for y, x in windows]
        whole, patches = encoder.score_patches(crops, texts)
        total, count = torch.zeros(len(texts), rows, columns), torch.zeros(rows, columns)
        for (y, x), scores in zip(windows, torch.from_numpy(patches), strict=True):
            total[:, y, x] += enlarged(scores.permute(2, 0, 1), count[y, x].shape)
            count[y, x] += 1
        scales.append((total / count).numpy())
        wholes.append(whole)
    best = np.maximum.reduceat
    return Alignment(best(np.mean(scales, axis=0), starts), best(np.concatenate(wholes), starts, axis=1))


def _spans(length: int, size: int, stride: float) -> Iterator[slice]:
    """Windows that cover a side evenly, at most `stride` windows apart."""
    size = min(size, length)
    count = 1 + math.ceil((length - size) / size / stride)
    for start in np.linspace(0, length - size, count).round().astype(int).tolist():
        yield slice(start, start + size)

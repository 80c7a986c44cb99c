"""What frozen DINOv2 sees in each cell of a picture. A cell is a square of `CELL` pixels, enlarged to one patch."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor

from detecture.model.networks.encoders import DinoTower, dino
from detecture.model.networks.pixels import IMAGENET, normalised

CELL = 12
WINDOW, OVERLAP = 28, 4  # cells along the side of what DINOv2 sees at once, and the least that two windows share
LAYERS = (3, 6, 9, 12)
CHANNELS = 384 * len(LAYERS)


@torch.no_grad()
def window_features(window: np.ndarray, device: torch.device) -> Tensor:
    """(h CELL, w CELL, 3) uint8 -> (h, w, CHANNELS), in the device's fast dtype."""
    size = [side // CELL * DinoTower.PATCH for side in window.shape[1::-1]]
    pixels = normalised([cv2.resize(window, size, interpolation=cv2.INTER_CUBIC)], IMAGENET, dino(device))
    return torch.cat(dino(device)(pixels, LAYERS), 3)[0]


def blended_features(photo: np.ndarray, narrowed: Callable[[Tensor], Tensor], device: torch.device) -> Tensor:
    """(H, W, 3) uint8 of any size -> (h, w, C): each window's features, `narrowed`, faded into its neighbours'."""
    rows, columns = cells_of(photo)
    blend = None
    for down, row_shares in _fading_spans(rows):
        for across, column_shares in _fading_spans(columns):
            features = narrowed(window_features(pixels_of(photo, down, across), device)).float()
            if blend is None:
                blend = features.new_zeros(rows, columns, features.shape[2])
            blend[down, across] += features * row_shares.outer(column_shares).to(device)[..., None]
    assert blend is not None
    return blend


def cells_of(photo: np.ndarray) -> tuple[int, int]:
    """The rows and columns of cells that cover it."""
    return -(-photo.shape[0] // CELL), -(-photo.shape[1] // CELL)


def pixels_of(photo: np.ndarray, down: slice, across: slice) -> np.ndarray:
    """The pixels of these cells. Where the last ones jut out, the photo is mirrored."""
    part = photo[down.start * CELL : down.stop * CELL, across.start * CELL : across.stop * CELL]
    return np.pad(part, ((0, -part.shape[0] % CELL), (0, -part.shape[1] % CELL), (0, 0)), "symmetric")


def _fading_spans(length: int) -> list[tuple[slice, Tensor]]:
    """Equal, overlapping spans that cover `length` cells, each with its share of its cells. The shares sum to 1."""
    count = max(1, -(-(length - OVERLAP) // (WINDOW + 2 - OVERLAP)))  # a little larger costs less than one more
    side = -(-(length + (count - 1) * OVERLAP) // count)
    spans = [slice(start, start + side) for start in np.linspace(0, length - side, count).round().astype(int).tolist()]
    places = torch.arange(side)
    ramp, total = torch.minimum(places, places.flip(0)) + 0.5, torch.zeros(length)
    for span in spans:
        total[span] += ramp
    return [(span, ramp / total[span]) for span in spans]

"""Labelling a picture of any size, tile by tile."""

from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from detecture.model.networks.device import fast_precision

from .features import CELL, blended_features, cells_of, pixels_of
from .network import REACH, PixelNetwork

TILE = 56  # cells along a tile's side
MANY = 32  # classes, above which a tile is made smaller, or its logits would fill the memory


class Labelled(NamedTuple):
    places: np.ndarray  # (H, W) uint8: each pixel's class, by its place among the network's classes from 1 on
    confidences: np.ndarray  # for each class, the mean probability of the pixels that it won


@torch.no_grad()
def labelled(photo: np.ndarray, network: PixelNetwork, device: torch.device) -> Labelled:
    """Each tile is seen with all that bears on it, so the result has no seam, and is the same for any `TILE`."""
    with fast_precision(device):
        features = blended_features(photo, network.narrow, device)
    places, classes = np.empty(photo.shape[:2], np.uint8), network.classes
    sums, areas = np.zeros((2, classes))
    side = TILE if classes <= MANY else TILE // 3
    for (down, top), (across, left) in product(*(_spans(length, side) for length in cells_of(photo))):
        pixels = torch.from_numpy(pixels_of(photo, down, across)).to(device)
        tile = places[top * CELL : (top + side) * CELL, left * CELL : (left + side) * CELL]
        y, x = (top - down.start) * CELL, (left - across.start) * CELL
        chances = _chances(network, pixels, features[down, across])[:, y : y + tile.shape[0], x : x + tile.shape[1]]
        best, winners = (part.cpu().numpy() for part in chances.max(0))
        tile[:] = winners + 1
        sums += np.bincount(winners.ravel(), best.ravel(), classes)
        areas += np.bincount(winners.ravel(), minlength=classes)
    return Labelled(places, sums / np.maximum(areas, 1))


def _spans(length: int, side: int) -> list[tuple[slice, int]]:
    """Each tile's cells with their margin, and its own first cell."""
    return [(slice(max(0, at - REACH), min(length, at + side + REACH)), at) for at in range(0, length, side)]


def _chances(network: PixelNetwork, pixels: Tensor, features: Tensor) -> Tensor:
    """(C, H, W), from the logits of the tile as it is and upside down."""
    with fast_precision(pixels.device):
        upright = network(pixels[None], features[None])[0]
        turned = network(pixels.flip(0, 1)[None], features.flip(0, 1)[None])[0]
    return ((upright.float() + turned.flip(1, 2)) / 2).softmax(0)

"""Step 1: what the frozen networks see in a photo, whole and, if it is large, in tiles."""

from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, normalize

from detecture.model.networks.encoders import hiera
from detecture.model.networks.patches import CELLS, SIDE, DinoView, Patches, dino_view
from detecture.model.networks.pixels import IMAGENET, enlarged, normalised, squash

FINE = 4  # points of the fine map along the side of a cell
OVERLAP = 6  # cells that neighbouring tiles share, and in which one fades into the other
MOST_TILES_ALONG = 12


class CellFeatures(NamedTuple):
    """Maps over a grid of h × w cells, float32 on the CPU. In the first four, a cell's vector has unit length."""

    meaning: Tensor  # (C, h, w), as in `Patches`
    grain: Tensor
    surface: Tensor
    pattern: Tensor  # SAM 2's middle map, which sees little more than the cell itself
    fine: Tensor  # (C, FINE · h, FINE · w): SAM 2's finest maps

    def joined(self) -> Tensor:
        """(h · w, C), by which cells are compared."""
        return Patches(*(maps.flatten(1).T for maps in self[:3])).joined()

    def sample(self) -> Tensor:
        """(CELLS²,): the places in the flattened grid of an even square of cells. A small photo has no others."""
        rows, columns = (((torch.arange(CELLS) + 0.5) * length / CELLS).long() for length in self.meaning.shape[1:])
        return (rows[:, None] * self.meaning.shape[2] + columns).flatten()


def features_of(photo: np.ndarray, device: torch.device, view: DinoView | None = None) -> CellFeatures:
    """For an (H, W, 3) uint8 photo. In a large one each cell holds both views, and so has twice the channels."""
    whole, tiles = _seen(photo, device, view), tiles_for(*photo.shape[:2])
    if tiles == (1, 1):
        return whole
    close = _seen_in_tiles(photo, tiles, device)
    pairs = zip(whole[:4], close[:4], strict=True)
    both = (torch.cat([_unit(enlarged(far, near.shape[1:])), _unit(near)]).mul_(0.5**0.5) for far, near in pairs)
    return CellFeatures._make([*both, close.fine])


def tiles_for(height: int, width: int) -> tuple[int, int]:
    """Rows and columns. A tile's scale is half way, as a ratio, from that of the whole view to the photo's own."""
    if height * width <= SIDE**2:
        return 1, 1
    side = (SIDE * (height * width) ** 0.5) ** 0.5
    rows, columns = (min(max(1, int(length / side + 0.35)), MOST_TILES_ALONG) for length in (height, width))
    return rows, columns


def _seen(picture: np.ndarray, device: torch.device, view: DinoView | None = None) -> CellFeatures:
    grain, _, meaning = (layer.view(1, CELLS, CELLS, -1) for layer in view or dino_view(picture, device))
    tower = hiera(device)
    maps = tower(normalised([squash(picture, SIDE)], IMAGENET, tower))
    meaning, grain, middle, surface, finest, finer = (
        one[0].movedim(2, 0).to("cpu", torch.float32) for one in (meaning, grain, *maps[1:], *tower.narrowed(maps))
    )
    fine = torch.cat([finest, enlarged(finer, finest.shape[1:])])
    return CellFeatures(_unit(meaning), _unit(grain), _unit(surface), _unit(avg_pool2d(middle, 2)), fine)


def _seen_in_tiles(photo: np.ndarray, tiles: tuple[int, int], device: torch.device) -> CellFeatures:
    stride, cell = CELLS - OVERLAP, SIDE // CELLS
    height, width = (count * stride + OVERLAP for count in tiles)
    view = cv2.resize(photo, (width * cell, height * cell), interpolation=cv2.INTER_AREA)
    scales, sums = (1, 1, 1, 1, FINE), list[Tensor]()
    for row, column in product(*map(range, tiles)):
        top, left = row * stride, column * stride
        seen = _seen(view[top * cell :, left * cell :][:SIDE, :SIDE], device)
        sums = sums or [torch.zeros(len(one), height * by, width * by) for one, by in zip(seen, scales, strict=True)]
        for total, maps, by in zip(sums, seen, scales, strict=True):
            weights = torch.outer(_fading(row, tiles[0], by), _fading(column, tiles[1], by))
            total[:, top * by : (top + CELLS) * by, left * by : (left + CELLS) * by].addcmul_(maps, weights)
    return CellFeatures(*sums)


def _fading(place: int, count: int, scale: int) -> Tensor:
    """(CELLS · scale,) weights along one of `count` tiles in a line. They sum to 1 where two overlap."""
    rising = ((torch.arange(CELLS * scale) + 0.5) / (OVERLAP * scale)).clamp(max=1)
    return rising ** (place > 0) * rising.flip(0) ** (place < count - 1)


def _unit(maps: Tensor) -> Tensor:
    return normalize(maps, dim=0)

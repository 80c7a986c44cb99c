"""Moving the outlines of coarse regions onto the photo's edges."""

from itertools import product

import cv2
import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torch.nn.functional import normalize, pad

from .pixels import enlarged, squash

ALIKE = 3.0  # in CIELAB: a neighbour that is this much further off in colour counts e times less
COLOUR_BINS = (16, 32, 32)


class Edges:
    """A photo's colours on a square grid, and how readily a label passes from each pixel to its neighbours."""

    def __init__(self, photo: np.ndarray, side: int, reaches: tuple[int, ...]) -> None:
        lab = cv2.cvtColor(squash(photo, side).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        self.lab = torch.from_numpy(lab).permute(2, 0, 1).contiguous()  # (3, side, side)
        self.steps = [(y * reach, x * reach) for reach in reaches for y, x in product((-1, 0, 1), repeat=2) if y or x]
        distances = torch.stack([(near - self.lab).square().sum(0).sqrt() for near in self._neighbours(self.lab)])
        self.weights = (-distances / ALIKE).softmax(0)  # (steps, side, side)

    def spread(self, scores: Tensor, rounds: int) -> Tensor:
        """(K, h, w) -> (K, side, side), after a random walk that keeps to pixels of like colour."""
        scores = enlarged(scores, self.lab.shape[1:]).contiguous()
        for _ in range(rounds):
            neighbours, scores = self._neighbours(scores), torch.zeros_like(scores)
            for weight, near in zip(self.weights, neighbours, strict=True):
                scores.addcmul_(near, weight)
        return scores

    def with_colours(self, shares: Tensor, weight: float) -> Tensor:
        """(K, h, w) shares -> (K, side, side) scores, raised where a pixel's colour is typical of the region."""
        shares = enlarged(shares, self.lab.shape[1:])
        lightness, a, b = self.lab.flatten(1).numpy()
        places = np.array([lightness / 6.3, a / 4 + 16, b / 4 + 16]).astype(int)
        bins = np.ravel_multi_index(tuple(places), COLOUR_BINS, mode="clip")
        weights = normalize(shares.flatten(1), p=1).numpy()
        counts = np.stack([np.bincount(bins, one, np.prod(COLOUR_BINS)) for one in weights])
        smooth = gaussian_filter(counts.reshape(-1, *COLOUR_BINS), (0, 1, 1, 1), truncate=2, output=np.float32)
        likely = torch.from_numpy(smooth).flatten(1)[:, bins] + 1e-6
        return shares + weight * (likely / likely.sum(0)).view(shares.shape)

    def _neighbours(self, maps: Tensor) -> list[Tensor]:
        margin, side = max(map(max, self.steps)), maps.shape[-1]
        padded = pad(maps, (margin,) * 4, mode="replicate")
        return [padded[:, margin + y :, margin + x :][:, :side, :side] for y, x in self.steps]


def fitted(shares: Tensor, photo: np.ndarray) -> Tensor:
    """(K, h, w) shares of each pixel -> (K, 128, 128) scores whose winners meet on the edges of the (H, W, 3) photo."""
    edges = Edges(photo, 128, (1, 2, 4, 8))
    return edges.spread(edges.with_colours(shares, 0.5), 8)


def sharpened(scores: Tensor, photo: np.ndarray) -> Tensor:
    """Scores that are already `fitted`, at twice their size."""
    return Edges(photo, 256, (1, 2)).spread(scores, 4)

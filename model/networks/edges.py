"""Moving the outlines of coarse regions onto the photo's edges."""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np
import torch
from scipy.ndimage import gaussian_filter
from torch import Tensor
from torch.nn.functional import normalize, pad

from .pixels import enlarged, resized

ALIKE = 3.0  # in CIELAB: a neighbour that is this much further off in colour counts e times less
BY_COLOUR, BY_GUIDE = 0.6, 4.0  # how much each counts where there are both
COLOUR_BINS = (16, 32, 32)


class Edges:
    """A photo's colours on a grid, and how readily a label passes from each pixel to its neighbours."""

    def __init__(
        self, photo: np.ndarray, shape: Sequence[int], reaches: tuple[int, ...], guide: Tensor | None = None
    ) -> None:
        """With a `guide` of (C, H, W) features, each of unit variance, a label also stops where those change."""
        lab = cv2.cvtColor(resized(photo, *shape).astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
        self.lab = torch.from_numpy(lab).permute(2, 0, 1).contiguous()  # (3, H, W)
        self.steps = [(y * reach, x * reach) for reach in reaches for y, x in product((-1, 0, 1), repeat=2) if y or x]
        costs = self._distances(self.lab) / ALIKE
        if guide is not None:
            costs = BY_COLOUR * costs + BY_GUIDE / len(guide) ** 0.5 * self._distances(guide)
        self.weights = (-costs).softmax(0)  # (steps, H, W)

    def spread(self, scores: Tensor, rounds: int) -> Tensor:
        """(K, h, w) -> (K, H, W), after a random walk that keeps to pixels of like colour."""
        scores = enlarged(scores, self.lab.shape[1:]).contiguous()
        for _ in range(rounds):
            neighbours, scores = self._neighbours(scores), torch.zeros_like(scores)
            for weight, near in zip(self.weights, neighbours, strict=True):
                scores.addcmul_(near, weight)
        return scores

    def with_colours(self, shares: Tensor, weight: float) -> Tensor:
        """(K, h, w) shares -> (K, H, W) scores, raised where a pixel's colour is typical of the region."""
        shares = enlarged(shares, self.lab.shape[1:])
        lightness, a, b = self.lab.flatten(1).numpy()
        places = np.array([lightness / 6.3, a / 4 + 16, b / 4 + 16]).astype(int)
        bins = np.ravel_multi_index(tuple(places), COLOUR_BINS, mode="clip")
        weights = normalize(shares.flatten(1), p=1).numpy()
        counts = np.stack([np.bincount(bins, one, np.prod(COLOUR_BINS)) for one in weights])
        smooth = gaussian_filter(counts.reshape(-1, *COLOUR_BINS), (0, 1, 1, 1), truncate=2, output=np.float32)
        likely = torch.from_numpy(smooth).flatten(1)[:, bins] + 1e-6
        return shares + weight * (likely / likely.sum(0)).view(shares.shape)

    def _distances(self, maps: Tensor) -> Tensor:
        return torch.stack([(near - maps).square_().sum(0) for near in self._neighbours(maps)]).sqrt_()

    def _neighbours(self, maps: Tensor) -> list[Tensor]:
        margin, (height, width) = max(map(max, self.steps)), maps.shape[1:]
        padded = pad(maps, (margin,) * 4, mode="replicate")
        return [padded[:, margin + y :, margin + x :][:, :height, :width] for y, x in self.steps]


def fitted(shares: Tensor, photo: np.ndarray, by_colour: float = 0.5, rounds: int = 8) -> Tensor:
    """(K, h, w) shares of each pixel -> (K, 128, 128) scores whose winners meet on the edges of the (H, W, 3) photo."""
    edges = Edges(photo, (128, 128), (1, 2, 4, 8))
    return edges.spread(edges.with_colours(shares, by_colour), rounds)


def sharpened(scores: Tensor, photo: np.ndarray) -> Tensor:
    """Scores that are already `fitted`, at twice their size."""
    return Edges(photo, (256, 256), (1, 2)).spread(scores, 4)

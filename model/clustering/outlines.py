"""Fitting pieces and regions to the photo, on the grid of the fine features."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, normalize

from detecture.model.networks.edges import Edges
from detecture.model.networks.pixels import enlarged

from .features import FINE

GUIDING = 32  # the channels of the fine map that hold detail down to one of its points
ROUNDS = 3
LARGEST_SPECK = FINE**2  # points: a cell's worth


class Outliner:
    """Moves outlines to where the photo's colours and its fine features change."""

    def __init__(self, photo: np.ndarray, fine: Tensor) -> None:
        self.shape, centred = fine.shape[1:], fine.flatten(1) - fine.flatten(1).mean(1, keepdim=True)
        self.points = normalize(centred, out=centred).mul_(centred.shape[1] ** 0.5)  # (C, H · W), of unit variance
        self.inverse = (self.points @ self.points.T / centred.shape[1] + 0.01 * torch.eye(len(fine))).inverse()
        self.edges = Edges(photo, self.shape, (1, 2, 4, 8), self.points[:GUIDING].view(-1, *self.shape))

    def masks(self, shares: Tensor, least_area: float, least_count: int) -> Tensor:
        """(K, h, w) shares -> (K or fewer, H, W) masks. Those left too small give way, unless too few would remain."""
        shares = enlarged(shares, self.shape).contiguous()
        scores = self.edges.spread(self.edges.with_colours(shares, 1) + self._explained(shares), ROUNDS)
        kept = _areas(scores) >= least_area
        scores = scores[kept] if kept.sum() >= least_count else shares
        return masks_of(scores.max(0).indices, len(scores))[_areas(scores) > 0]

    def _explained(self, shares: Tensor) -> Tensor:
        """The shares as a ridge regression on the fine features gives them, which follows thin structures."""
        slopes = shares.flatten(1) @ self.points.T / self.points.shape[1] @ self.inverse
        return (slopes @ self.points).view(shares.shape) + shares.mean((1, 2), keepdim=True)


def without_specks(masks: Tensor) -> Tensor:
    """(K, H, W) masks, with each speck given to the region that lies nearest. A region keeps its largest part."""
    specks = np.zeros(masks.shape[1:], bool)
    for mask in masks.byte().numpy():
        parts = cv2.connectedComponents(mask, connectivity=4)[1].astype(int)
        sizes = np.bincount(parts.ravel(), mask.ravel())
        specks |= (sizes[parts] < min(LARGEST_SPECK, sizes.max())) & (mask > 0)
    nearest = cv2.distanceTransformWithLabels(specks.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
    return masks.flatten(1)[:, np.flatnonzero(~specks)[nearest.astype(int) - 1]]


def in_each_cell(masks: Tensor) -> Tensor:
    """(K, H, W) -> (K, h · w): the mean over each cell."""
    return avg_pool2d(masks, FINE).flatten(1)


def masks_of(labels: Tensor, count: int) -> Tensor:
    """(H, W) -> (count, H, W)."""
    return (labels == torch.arange(count)[:, None, None]).float()


def _areas(scores: Tensor) -> Tensor:
    return scores.max(0).indices.flatten().bincount(minlength=len(scores)) / scores[0].numel()

"""Stage C: from the classes' foregrounds to points, and from points to masks that all classes share."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import label
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d
from torchvision.ops import masks_to_boxes, nms

from .settings import Settings

LEAST_PIXELS = 8  # of a mask, at the size of its logits


class Proposals(NamedTuple):
    logits: Tensor  # (M, h, w), over the whole photo
    quality: np.ndarray  # (M,): the segmenter's own prediction of each mask's IoU, the paper's raw score
    cover: np.ndarray  # (M, patches): the share of each patch that a mask covers
    overlaps: np.ndarray  # (M, M) IoUs


def spanned(scores: np.ndarray) -> np.ndarray:
    """(K, h, w) scores, each stretched from 0 to 1."""
    return (scores - scores.min((1, 2), keepdims=True)) / (np.ptp(scores, (1, 2), keepdims=True) + 1e-9)


def foregrounds(scores: np.ndarray, background: np.ndarray, settings: Settings) -> np.ndarray:
    """(K, h, w) bool: where a class scores high for this photo, and above the (h, w) background."""
    return spanned(scores) * expit(settings.sharpness * (scores - background)) > settings.foreground_threshold


def points_in(foreground: np.ndarray, most: int) -> np.ndarray:
    """(P, 2) x and y from 0 to 1: centres of (h, w) foreground patches. Each is the farthest from those before it."""
    cells, chosen = np.argwhere(foreground), []
    nearest = np.full(len(cells), np.inf)
    for _ in range(min(most, len(cells))):
        chosen.append(nearest.argmax())
        nearest = np.minimum(nearest, np.square(cells - cells[chosen[-1]]).sum(1))
    return ((cells[chosen] + 0.5) / foreground.shape)[:, ::-1].copy()


def filtered(logits: Tensor, quality: Tensor, grid: tuple[int, ...], settings: Settings) -> Proposals:
    """The stable masks, less near repeats. `grid` is the (h, w) of the patches."""
    inner, area, outer = ((logits > level).flatten(1).count_nonzero(1) for level in (1, 0, -1))
    stable = (inner >= settings.stability_threshold * outer) & (area >= LEAST_PIXELS)
    logits, quality = logits[stable].float(), quality[stable]
    kept = nms(masks_to_boxes(logits > 0) + torch.tensor([0, 0, 1, 1]), quality, settings.box_nms_threshold)
    masks = (logits[kept] > 0).float()
    shared = (masks.flatten(1) @ masks.flatten(1).T).numpy()
    overlaps = shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
    cover = adaptive_avg_pool2d(masks[:, None], (grid[0], grid[1])).flatten(1).numpy()
    return Proposals(logits[kept], quality[kept].numpy(), cover, overlaps)


def foreground_ious(cover: np.ndarray, foreground: np.ndarray) -> np.ndarray:
    """(M,): each mask's IoU with the piece of an (h, w) foreground that suits it best.

    Against a class's whole foreground, none of six instances of one size could reach the paper's threshold.
    """
    pieces, count = label(foreground)
    members = (pieces.reshape(-1, 1) == np.arange(1, count + 1)).astype(np.float32)
    shared = cover @ members
    return (shared / (cover.sum(1, keepdims=True) + members.sum(0) - shared)).max(1, initial=0)

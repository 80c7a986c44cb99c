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
LEAST_QUALITY = 0.3
FAR = 10  # patches: a point that is further from all others is worth no more
SAME_MASK = 0.75  # the IoU from which two points are taken to have given one mask


class Proposals(NamedTuple):
    logits: Tensor  # (M, h, w), over the whole photo
    quality: np.ndarray  # (M,): the segmenter's own prediction of each mask's IoU, the paper's raw score
    cover: np.ndarray  # (M, patches): the share of each patch that a mask covers
    shared: np.ndarray  # (M, M): the pixels that two masks have in common
    votes: np.ndarray  # (M, M): how many points gave both masks, and on the diagonal how many gave the one

    @property
    def overlaps(self) -> np.ndarray:
        """(M, M) IoUs."""
        return self.shared / (self.shared.diagonal() + self.shared.diagonal()[:, None] - self.shared)

    @property
    def trust(self) -> np.ndarray:
        """(M,) from 0 to 1. The segmenter doubts a whole of unlike parts, such as a person, but many points give it."""
        votes = self.votes.diagonal()
        return (1 - (1 - self.quality.clip(0, 1)) / votes**0.3) ** 2 * np.sqrt(1 - 0.5**votes)


def spanned(scores: np.ndarray) -> np.ndarray:
    """(K, h, w) scores, each stretched from 0 to 1."""
    return (scores - scores.min((1, 2), keepdims=True)) / (np.ptp(scores, (1, 2), keepdims=True) + 1e-9)


def foregrounds(scores: np.ndarray, background: np.ndarray, settings: Settings) -> np.ndarray:
    """(K, h, w) bool: where a class scores high for this photo, and above the (h, w) background."""
    return spanned(scores) * expit(settings.sharpness * (scores - background)) > settings.foreground_threshold


def points_in(weights: np.ndarray, most: int) -> np.ndarray:
    """(P, 2) x and y from 0 to 1: centres of patches whose (h, w) weight is above 0.

    Each is the farthest from those before it, with squared distances weighted, so points lie densest where weights do.
    """
    cells, chosen = np.argwhere(weights), []
    nearest, weight = np.full(len(cells), FAR**2), weights[weights > 0]
    for _ in range(min(most, len(cells))):
        chosen.append((nearest * weight).argmax())
        nearest = np.minimum(nearest, np.square(cells - cells[chosen[-1]]).sum(1))
    return ((cells[chosen] + 0.5) / weights.shape)[:, ::-1].copy()


def point_weights(chances: np.ndarray) -> np.ndarray:
    """(K, h, w) chances of each class -> (h, w). A class that covers little counts more, so small things get points."""
    return (chances / np.sqrt(chances.sum((1, 2), keepdims=True) + 5)).max(0)


def filtered(logits: Tensor, quality: Tensor, grid: tuple[int, ...], settings: Settings) -> Proposals:
    """The stable masks among three for each point, less near repeats. `grid` is the (h, w) of the patches."""
    inner, area, outer = ((logits > level).flatten(1).count_nonzero(1) for level in (1, 0, -1))
    sound = (inner >= settings.stability_threshold * outer) & (area >= LEAST_PIXELS) & (quality > LEAST_QUALITY)
    boxes = masks_to_boxes(logits[sound] > 0) + torch.tensor([0, 0, 1, 1])
    kept = sound.nonzero()[:, 0][nms(boxes, quality[sound], settings.box_nms_threshold)]
    masks = (logits[kept] > 0).float()
    shared = torch.cat([(some > 0).flatten(1).float() @ masks.flatten(1).T for some in logits.split(192)])
    given = (shared > SAME_MASK * (area[:, None] + area[kept] - shared)).unflatten(0, (-1, 3)).any(1).float()
    cover = adaptive_avg_pool2d(masks[:, None], (grid[0], grid[1])).flatten(1)
    rest = quality[kept], cover, shared[kept], given.T @ given
    return Proposals(logits[kept].float(), *(part.numpy() for part in rest))


def foreground_ious(cover: np.ndarray, foreground: np.ndarray) -> np.ndarray:
    """(M,): each mask's IoU with the piece of an (h, w) foreground that suits it best.

    Against a class's whole foreground, none of six instances of one size could reach the paper's threshold.
    """
    pieces, count = label(foreground)
    members = (pieces.reshape(-1, 1) == np.arange(1, count + 1)).astype(np.float32)
    shared = cover @ members
    return (shared / (cover.sum(1, keepdims=True) + members.sum(0) - shared)).max(1, initial=0)

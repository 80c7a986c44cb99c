"""The method that needs no checkpoint."""

import numpy as np
import torch
from scipy.cluster.hierarchy import cut_tree, ward
from scipy.ndimage import distance_transform_edt, label
from scipy.spatial.distance import squareform
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, one_hot
from transformers import AutoModel, Sam2Model

from detecture.model.networks.device import pick_device
from detecture.model.networks.edges import fitted, sharpened
from detecture.model.networks.loading import DINO, SAM2, frozen
from detecture.model.networks.patches import CELLS, Patches, patch_features
from detecture.model.networks.pixels import enlarged, winners
from detecture.model.partition import MAX_REGIONS, Partition
from detecture.model.predicting.pictures import scaled

from .merging import merge, pairs_of

PIECES = 12
LEAST_PIECE, LARGEST_SPECK, LEAST_REGION = 0.0012, 0.002, 0.01  # shares of the photo


class Clustering:
    """Cuts a photo into pieces of like features, fits them to its edges, and merges them into regions."""

    name, revision = "clustering", "1"

    def __init__(self, device: str | None = None) -> None:
        self.device = pick_device(device)

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        small = scaled(photo, 1, 1024)
        patches = patch_features(small, frozen(AutoModel, DINO, self.device), frozen(Sam2Model, SAM2, self.device))
        scores = region_scores(small, Patches(*(part.cpu() for part in patches)), k)
        return Partition.of(winners(scores, photo.shape), self.name)


def region_scores(photo: np.ndarray, patches: Patches, k: int | None) -> Tensor:
    """(1 + K, h, w): each pixel's score for the dustbin, and for the regions from the largest down."""
    joined = patches.joined()
    cosines = joined @ joined.T
    pieces = _on_edges(_cut(cosines), photo, LEAST_PIECE, k or 1)
    shares = adaptive_avg_pool2d(pieces, CELLS).flatten(1)
    members = torch.from_numpy(merge(pairs_of(patches, cosines, shares), shares.mean(1).numpy(), k))
    regions = _on_edges(torch.tensordot(members, pieces, 1), photo, LEAST_PIECE if k else LEAST_REGION, k or 1)
    regions = _without_specks(regions)
    regions = regions[regions.sum((1, 2)).argsort(descending=True, stable=True)]
    lanes = torch.cat([regions[MAX_REGIONS:].sum(0, keepdim=True), regions[:MAX_REGIONS]])
    return sharpened(lanes, photo)


def _cut(cosines: Tensor) -> Tensor:
    """(N, N) cosines of patches -> (PIECES, CELLS, CELLS) masks, by Ward's clustering."""
    distances = squareform((2 - 2 * cosines).clamp(min=0).sqrt().numpy(), checks=False)
    return _masks(torch.from_numpy(cut_tree(ward(distances), PIECES)).view(CELLS, CELLS), PIECES)


def _on_edges(masks: Tensor, photo: np.ndarray, least_area: float, least_count: int) -> Tensor:
    """(K, h, w) masks moved onto the edges. Those left too small give way, unless too few would remain."""
    scores = fitted(masks, photo)
    kept = _masks(scores.max(0).indices, len(scores)).mean((1, 2)) >= least_area
    scores = scores[kept] if kept.sum() >= least_count else enlarged(masks, scores.shape[1:])
    moved = _masks(scores.max(0).indices, len(scores))
    return moved[moved.any(2).any(1)]


def _without_specks(masks: Tensor) -> Tensor:
    """(K, H, W) masks, with each speck given to the region that lies nearest. A region keeps its largest part."""
    specks = np.zeros(masks.shape[1:], bool)
    for mask in masks.numpy():
        parts = label(mask)[0]
        sizes = np.bincount(parts.ravel(), mask.ravel())
        specks |= (sizes[parts] < min(LARGEST_SPECK * mask.size, sizes.max())) & (mask > 0)
    rows, columns = distance_transform_edt(specks, return_distances=False, return_indices=True)
    return masks[:, rows, columns]


def _masks(labels: Tensor, count: int) -> Tensor:
    return one_hot(labels, count).permute(2, 0, 1).float().contiguous()

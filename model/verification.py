"""Whether regions look unlike their neighbours, and whether each holds one texture, by DINOv2's features."""

from itertools import combinations

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, cosine_similarity

from detecture.miner.samples import pixels_of
from detecture.schemas import Check, Sample

from .networks.device import pick_device
from .networks.loading import unit
from .networks.patches import CELLS, SIDE, dino_view

SIMILAR, MIXED = 0.25, 0.42  # where the tags start; see docs/scoring.md
LEAST_PART = 0.2  # of a region, for a second texture in it to count
LEAST_PATCHES = 20  # a smaller region is too small to be split


class FeatureVerifier:
    def __init__(self, device: str | None = None) -> None:
        self.device = pick_device(device)

    def check(self, sample: Sample) -> Check:
        photo, labels = pixels_of(sample, SIDE)
        features, regions = self.features(photo), [labels == region.label for region in sample.regions]
        nearest = [1.0] * len(regions)
        for one, other in combinations(range(len(regions)), 2):
            if touch(regions[one], regions[other]):
                apart = distinctness(features, regions[one], regions[other])
                nearest[one], nearest[other] = min(nearest[one], apart), min(nearest[other], apart)
        mixtures = [mixture(features, region) for region in regions]
        tags = ["similar_neighbours"] * (min(nearest) < SIMILAR) + ["mixed_region"] * (max(mixtures) > MIXED)
        return Check(id=sample.id, digest=sample.digest, distinctness=nearest, mixture=mixtures, tags=tags)

    def features(self, photo: np.ndarray) -> Tensor:
        """(CELLS², C) for an (H, W, 3) photo."""
        grain, _, meaning = map(unit, dino_view(photo, self.device))
        return torch.cat([meaning, grain / 2], 1).cpu()


def touch(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two (H, W) bool regions meet, give or take the sliver of void that labellers leave."""
    return bool(cv2.dilate(one.view(np.uint8), np.ones((7, 7), np.uint8))[other].any())


def distinctness(features: Tensor, one: np.ndarray, other: np.ndarray) -> float:
    """From 0 to 1: the cosine distance of two regions' mean features."""
    return _distance(_cover(one) ** 2 @ features, _cover(other) ** 2 @ features)


def mixture(features: Tensor, region: np.ndarray) -> float:
    """From 0 to 1: the distinctness of the two parts into which a region's inner patches fall."""
    inner = features[_cover(region) > 0.9]
    if len(inner) < LEAST_PATCHES:
        return 0.0
    centred = inner - inner.mean(0)
    along = torch.linalg.eigh(centred @ centred.T).eigenvectors[:, -1]  # the first principal component
    first = along > along.quantile(LEAST_PART).clamp(min=0).minimum(along.quantile(1 - LEAST_PART))
    return _distance(inner[first].sum(0), inner[~first].sum(0)) if first.any() else 0.0


def _cover(region: np.ndarray) -> Tensor:
    return adaptive_avg_pool2d(torch.from_numpy(region)[None].float(), CELLS).flatten()


def _distance(one: Tensor, other: Tensor) -> float:
    return round(float((1 - cosine_similarity(one, other, 0)).clamp(0, 1)), 4)

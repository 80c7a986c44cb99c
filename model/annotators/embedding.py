"""SigLIP's embeddings of a photo's regions, all from one pass over it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from detecture.model.networks.siglip import patch_tokens, pooled_alone, pooled_within


class Seen(NamedTuple):
    """One region, as three (C,) embeddings."""

    photo: np.ndarray  # all of the photo that it lies in
    within: np.ndarray  # the pooling kept within the region
    apart: np.ndarray  # what sets it apart from its scene, which names it best

    @property
    def both(self) -> np.ndarray:
        """Best for patterns: `within` takes after the neighbours, and `apart` loses what it shares with them."""
        return (self.within + self.apart) / 2


def embed_regions(photo: np.ndarray, regions: Sequence[np.ndarray], device: torch.device) -> list[Seen]:
    """For (H, W) bool regions of an (H, W, 3) uint8 photo."""
    tokens = patch_tokens(photo, device)
    covers = np.stack([_cover(region, tokens.shape[0]) for region in [np.ones_like(regions[0]), *regions]])
    # The powers leave out the patches that a region shares with its neighbours, unless it has no others.
    within = pooled_within(tokens, torch.from_numpy(covers**6)).cpu().numpy()
    weights = covers.reshape(len(covers), -1) ** 2
    patches = weights @ pooled_alone(tokens).flatten(0, 1).cpu().numpy() / weights.sum(1, keepdims=True)
    return seen_from(within, patches, [float(region.mean()) for region in regions])


def seen_from(within: np.ndarray, patches: np.ndarray, shares: Sequence[float]) -> list[Seen]:
    """From the (1 + R, C) pooled embeddings and means of patches, the whole photo's first."""
    # Every patch takes after its scene: part of that is removed, or the sky over a beach would be sand.
    apart = 0.65 * (patches[1:] - 0.6 * patches[0]) + 0.35 * (within[1:] - 0.45 * within[0])
    alone = np.array(shares)[:, None] ** 4  # a region that fills the frame has no scene
    return [Seen(within[0], *pair) for pair in zip(within[1:], alone * within[1:] + (1 - alone) * apart, strict=True)]


def _cover(region: np.ndarray, side: int) -> np.ndarray:
    """(side, side): how much of each patch the region covers, against the patch that it covers most."""
    cover = cv2.resize(region.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    return cover / cover.max() if cover.any() else np.ones_like(cover)

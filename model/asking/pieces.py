"""A photo as small pieces of like features, each with a vector that texts are compared with."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, normalize

from detecture.miner.imaging.masks import resize_labels
from detecture.model.annotators.crops import inner_rectangle
from detecture.model.networks.encoders import dino, siglip
from detecture.model.networks.loading import SIGLIP, unit
from detecture.model.networks.patches import CELLS, EARLY_LAYER
from detecture.model.networks.pixels import HALF, IMAGENET, normalised, squash
from detecture.model.networks.siglip import patch_tokens, pooled_alone

from .words import SIDE, SIGLIP2, reference

PIECES, CROPS, CROP_SIDE = 64, 5, 128
LAST_LAYER = 12
BY_MEANING = 0.75  # of the likeness of cells; the rest is by colour and fine pattern
BY_PATCHES = 0.7  # of a piece's vector; the rest is by its crop
OWN_SCENE = 0.73  # every patch takes after its scene, so this much of the photo's mean vector is taken away
EVENING = 0.75  # at 1, a piece that differs little from its photo would speak as loudly as any other


class Pieces(NamedTuple):
    """For P pieces of a grid of CELLS × CELLS."""

    members: Tensor  # (P, CELLS²): 1 where a cell belongs to a piece
    vectors: Tensor  # (P, 2C)
    neighbours: Tensor  # (P, P): each row sums to 1, over pieces that look alike and lie near

    @property
    def areas(self) -> Tensor:
        """(P,) shares of the photo."""
        return self.members.mean(1)


@torch.inference_mode()
def pieces_of(photo: np.ndarray, device: torch.device) -> Pieces:
    """For an (H, W, 3) uint8 photo. The result lies on the CPU, and holds for any texts."""
    tower = dino(device)
    layers = tower(normalised([squash(photo, CELLS * tower.PATCH)], IMAGENET, tower), (EARLY_LAYER, LAST_LAYER))
    grain, meaning = (unit(layer[0].flatten(0, 1)).cpu() for layer in layers)
    parts = (meaning, BY_MEANING), (grain, 1 - BY_MEANING)
    cells = torch.cat([unit(part - part.mean(0)) * share**0.5 for part, share in parts], 1)
    members, groups = _cuts(cells, (PIECES, CROPS))
    means, areas = normalize(members, p=1), members.mean(1)

    patches = pooled_alone(patch_tokens(photo, device, SIDE, SIGLIP2), SIGLIP2).cpu()
    by_patches = adaptive_avg_pool2d(means.view(-1, CELLS, CELLS), len(patches)).flatten(1)
    seen = normalize(by_patches, p=1) @ patches.flatten(0, 1), means @ groups.T @ _crops(photo, groups, device)
    shares = torch.tensor([[BY_PATCHES], [1 - BY_PATCHES]])
    vectors = ((torch.stack(seen, 1) - reference().usual_patch) * shares).flatten(1)

    centres = means @ torch.cartesian_prod(*[torch.arange(CELLS) / CELLS] * 2)
    distances, meanings, looks = torch.cdist(centres, centres), unit(means @ meaning), means @ cells
    vectors = (meanings @ meanings.T / 0.13 - distances + areas.log()).softmax(1) @ vectors  # one piece alone is noisy
    vectors = vectors - OWN_SCENE * areas @ vectors
    vectors = vectors / vectors.norm(dim=1, keepdim=True).clamp(min=1e-3) ** EVENING
    return Pieces(members, vectors, (looks @ looks.T / 0.3 - 1.5 * distances + areas.log()).softmax(1))


def _cuts(cells: Tensor, counts: tuple[int, ...]) -> list[Tensor]:
    """(N, C) unit vectors -> (count or fewer, N) members for each count, from one tree of Ward's clustering."""
    tree = ward(squareform((2 - 2 * cells @ cells.T).clamp(min=0).sqrt().numpy(), checks=False))
    cuts = (torch.from_numpy(fcluster(tree, count, "maxclust")) for count in counts)
    return [(labels == labels.unique()[:, None]).float() for labels in cuts]


def _crops(photo: np.ndarray, groups: Tensor, device: torch.device) -> Tensor:
    """(G, CELLS²) members -> (G, C): SigLIP's embedding of a rectangle inside each group, away from its scene."""
    tower, masks = siglip(device, SIGLIP), groups.view(-1, CELLS, CELLS).to(torch.uint8).numpy()
    picture = photo if min(photo.shape[:2]) >= CELLS else squash(photo, CELLS)  # so that no group vanishes
    crops = [squash(picture[inner_rectangle(resize_labels(mask, picture.shape) > 0)], CROP_SIDE) for mask in masks]
    tokens = tower.tokens(normalised(crops, HALF, tower))
    return unit(torch.cat([tower.pooled(one, torch.ones(1, len(one))) for one in tokens])).cpu()

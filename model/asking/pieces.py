"""A photo as small pieces of like features, each with a vector that texts are compared with."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from detecture.model.clustering.pieces import cosines_of, cut
from detecture.model.networks.loading import unit
from detecture.model.networks.patches import CELLS, DinoView
from detecture.model.networks.pixels import enlarged
from detecture.model.networks.siglip import patch_tokens, pooled_alone

from .words import MODELS, SIDE, reference

PIECES = 64
LAYER_SHARES = 0.15, 0.25, 0.6  # in the likeness of cells, in the order of `DinoView`
ANY_SCENE = 0.5  # this much of the usual patch is taken from a piece's vector,
OWN_SCENE = 0.77  # and then this much of the photo's mean, because every patch takes after its scene


class Pieces(NamedTuple):
    """For P pieces of a grid of CELLS × CELLS."""

    members: Tensor  # (P, CELLS²): 1 where a cell belongs to a piece
    vectors: Tensor  # (P, 2C)
    neighbours: Tensor  # (P, P): each row sums to 1, over pieces that look alike and lie near

    @property
    def areas(self) -> Tensor:
        """(P,) shares of the photo."""
        return self.members.mean(1)

    def means(self, values: Tensor) -> Tensor:
        """(CELLS², K) -> (P, K)."""
        return normalize(self.members, p=1) @ values


def pieces_of(photo: np.ndarray, view: DinoView) -> Pieces:
    """For an (H, W, 3) uint8 photo. The result lies on the CPU, and holds for any texts."""
    layers = [unit(layer).cpu() for layer in view]
    centred = [unit(layer - layer.mean(0)) for layer in layers]
    cells = torch.cat([layer * share**0.5 for layer, share in zip(centred, LAYER_SHARES, strict=True)], 1)
    members = cut(cosines_of(cells), PIECES)
    means, areas = normalize(members, p=1), members.mean(1)

    device = view.meaning.device
    patches = torch.cat([pooled_alone(patch_tokens(photo, device, SIDE, model), model) for model in MODELS], 2).cpu()
    vectors = means @ enlarged(patches.movedim(2, 0), (CELLS, CELLS)).flatten(1).T
    vectors = vectors - ANY_SCENE * reference().usual_patch.flatten()

    centres = means @ torch.cartesian_prod(*[torch.arange(CELLS) / CELLS] * 2)
    distances = torch.cdist(centres, centres)
    meanings, grains = (cosines_of(unit(means @ layer)) for layer in (layers[-1], centred[0]))
    # One piece alone is noisy. Those far away are the better witnesses, since near ones share its patches.
    vectors = (6.2 * meanings + grains + 1.2 * distances + areas.log()).softmax(1) @ vectors
    return Pieces(members, vectors - OWN_SCENE * areas @ vectors, (3 * grains - distances + areas.log()).softmax(1))

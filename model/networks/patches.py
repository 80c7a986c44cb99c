"""What frozen networks see in each patch of a photo."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from .encoders import dino
from .pixels import IMAGENET, normalised, squash

CELLS = 32  # patches along each side of the squashed photo
SIDE = 16 * CELLS  # of the square that SAM 2 sees
EARLY_LAYER, MIDDLE_LAYER, LAST_LAYER = 3, 9, 12


class DinoView(NamedTuple):
    """Three layers of DINOv2-small, each (CELLS², C), row by row. The methods share it, so that it is computed once."""

    grain: Tensor  # colour and fine pattern
    middle: Tensor
    meaning: Tensor  # what a thing is


def dino_view(photo: np.ndarray, device: torch.device) -> DinoView:
    """For an (H, W, 3) uint8 photo."""
    tower = dino(device)
    pixels = normalised([squash(photo, CELLS * tower.PATCH)], IMAGENET, tower)
    return DinoView(*(layer[0].flatten(0, 1) for layer in tower(pixels, (EARLY_LAYER, MIDDLE_LAYER, LAST_LAYER))))


class Patches(NamedTuple):
    """Each is (CELLS², C), row by row, with rows of unit length."""

    meaning: Tensor  # DINOv2's last layer: what a thing is
    grain: Tensor  # an early layer of it: colour and fine pattern
    surface: Tensor  # SAM 2's coarsest map: which surface a patch belongs to

    def joined(self) -> Tensor:
        """All three in one unit vector, less what the whole photo has in common."""
        parts = zip(self, (0.5, 0.125, 0.375), strict=True)
        return torch.cat([normalize(part - part.mean(0)) * share**0.5 for part, share in parts], 1)


def patch_features(photo: np.ndarray, dino: Any, sam: Any) -> Patches:
    """For an (H, W, 3) uint8 photo, and any DINOv2 and SAM 2 of transformers. The result is float32."""
    pixels = normalised([squash(photo, CELLS * dino.config.patch_size)], IMAGENET, dino)
    states = dino(pixels, output_hidden_states=True).hidden_states
    meaning, grain = (normalize(dino.layernorm(states[layer])[0, 1:].float()) for layer in (-1, EARLY_LAYER))
    surface = sam.vision_encoder(normalised([squash(photo, SIDE)], IMAGENET, sam)).fpn_hidden_states[-1]
    return Patches(meaning, grain, normalize(surface[0].flatten(1).T.float()).contiguous())

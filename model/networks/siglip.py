"""SigLIP's embeddings of the parts of a photo. Its tower is loaded only when it is first used."""

import numpy as np
import torch
from torch import Tensor

from .encoders import siglip
from .loading import SIGLIP, unit
from .pixels import HALF, normalised, squash

SIDE = 224  # the size that it learnt at


def patch_tokens(photo: np.ndarray, device: torch.device, side: int = SIDE, model: str = SIGLIP) -> Tensor:
    """(H, W, 3) uint8 photo -> (h, w, C): the vision tower's last layer, before it is pooled."""
    tower = siglip(device, model)
    return tower.tokens(normalised([squash(photo, side)], HALF, tower))[0].unflatten(0, (side // tower.PATCH, -1))


def pooled_alone(tokens: Tensor, model: str = SIGLIP) -> Tensor:
    """(h, w, C) tokens -> (h, w, C), of unit length: each patch by itself, so the photo's subject cannot take over."""
    return unit(siglip(tokens.device, model).each_pooled(tokens))


def pooled_within(tokens: Tensor, covers: Tensor, model: str = SIGLIP) -> Tensor:
    """(h, w, C) tokens and (R, h, w) weights -> (R, C), of unit length: the pooling attends to one region at a time.

    Each region needs a weight above zero somewhere. With all weights equal, this is the embedding of the photo.
    """
    return unit(siglip(tokens.device, model).pooled(tokens.flatten(0, 1), covers.flatten(1)))

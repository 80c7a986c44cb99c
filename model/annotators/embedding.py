"""SigLIP's embeddings of the parts of a photo."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from transformers import SiglipVisionModel

from detecture.model.networks.loading import SIGLIP, frozen, unit
from detecture.model.networks.pixels import HALF, normalised, squash

SCENE_SIDE = 224  # the size that it learnt at
CROP_SIDE = 160  # names a texture as well as 224 does, in half the time; 112 does not


def embed_patches(photo: np.ndarray, device: torch.device) -> np.ndarray:
    """(H, W, 3) uint8 photo -> (14, 14, C): an embedding of each patch, seen in its scene."""
    vision = frozen(SiglipVisionModel, SIGLIP, device)
    tokens = _encode(vision, [photo], SCENE_SIDE).last_hidden_state[0]
    patches = vision.head(tokens[:, None])  # pooled one at a time, so that the photo's subject cannot take over
    side = SCENE_SIDE // vision.config.patch_size
    return unit(patches).reshape(side, side, -1).cpu().numpy()


def embed_crops(crops: Sequence[np.ndarray], device: torch.device) -> np.ndarray:
    """N pictures of any size -> (N, C)."""
    return unit(_encode(frozen(SiglipVisionModel, SIGLIP, device), crops, CROP_SIDE).pooler_output).cpu().numpy()


def in_scene(patches: np.ndarray, region: np.ndarray) -> np.ndarray:
    """(h, w, C) patch embeddings and an (H, W) bool region -> (C,): what the region's patches show."""
    cover = cv2.resize(region.astype(np.float32), patches.shape[1::-1], interpolation=cv2.INTER_AREA)
    # Every patch takes after its scene: part of that is removed, or the sky over a beach would be sand.
    return np.average(patches, (0, 1), cover**2) - 0.5 * patches.mean((0, 1))


def _encode(vision: Any, pictures: Sequence[np.ndarray], side: int) -> Any:
    pixels = normalised([squash(picture, side) for picture in pictures], HALF, vision)
    return vision(pixels, interpolate_pos_encoding=True)

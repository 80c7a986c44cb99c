"""Blending texture photos into the regions of a photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter

FEATHER = 1 / 200  # the width of the passage from one region to the next, as a share of the longest side
WOBBLE_CELLS = 24


def covering(texture: np.ndarray, shape: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """An (h, w, 3) texture, turned, scaled and cropped at random to (H, W, 3). Tiles would show joins."""
    texture = np.rot90(texture[:, :: random.choice([1, -1])], random.integers(4))
    height, width = texture.shape[:2]
    scale = min(height / shape[0], width / shape[1]) * random.uniform(0.7, 1)
    rows, columns = shape[0] * scale, shape[1] * scale
    top, left = random.uniform(0, height - rows), random.uniform(0, width - columns)
    box = left, top, left + columns, top + rows
    return np.asarray(Image.fromarray(texture).resize((shape[1], shape[0]), Image.Resampling.BICUBIC, box))


def texture_layer(
    labels: np.ndarray, textures: Sequence[np.ndarray], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Region k under texture k − 1: an (H, W, 3) layer, already weighted by its (H, W, 1) cover from 0 to 1.

    A cut along the label's outline would be a line that a model could learn in place of the textures, and so would
    the dull band that a plain cross-fade leaves. So textures pass into each other along a line that wanders about
    the outline, and keep their contrast as they do.
    """
    shape = labels.shape[0], labels.shape[1]
    weights = np.stack([_soft(labels == label, random) for label in range(len(textures) + 1)])  # (1 + K, H, W)
    weights /= weights.sum(axis=0)
    cover = 1 - weights[0]
    # Mixing independent details by weights w scales their contrast by ‖w‖₂, so it is scaled back up to Σw.
    gain = cover / np.maximum(np.sqrt((weights[1:] ** 2).sum(axis=0)), 1e-6)
    layer = np.zeros((*shape, 3), np.float32)
    for weight, texture in zip(weights[1:], textures, strict=True):
        pixels = covering(texture, shape, random)
        mean = pixels[::4, ::4].mean(axis=(0, 1), dtype=np.float32)
        layer += (weight * gain)[..., None] * (pixels - mean) + weight[..., None] * mean
    return layer, cover[..., None]


def blend(photo: np.ndarray, layer: np.ndarray, cover: np.ndarray, strength: float) -> np.ndarray:
    """(H, W, 3) uint8: the photo at strength 0, and in each region its texture alone at strength 1."""
    return np.clip(np.rint(photo * (1 - strength * cover) + strength * layer), 0, 255).astype(np.uint8)


def _soft(region: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(H, W) float32: a region's blurred outline, times smooth noise that shifts where it wins over its neighbours."""
    radius = max(1.0, FEATHER * max(region.shape))
    blurred = np.asarray(Image.fromarray(region * np.uint8(255)).filter(ImageFilter.GaussianBlur(radius)), np.float32)
    noise = Image.fromarray(np.exp(random.normal(0, 0.7, (WOBBLE_CELLS, WOBBLE_CELLS))).astype(np.float32))
    return blurred * np.asarray(noise.resize((region.shape[1], region.shape[0]), Image.Resampling.BILINEAR))

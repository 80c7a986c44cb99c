"""Blending texture photos into the regions of a photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

FEATHER = 1 / 200  # the width of the passage from one region to the next, as a share of the longest side
WOBBLE_CELLS = 24


def soft_regions(labels: np.ndarray) -> np.ndarray:
    """(H, W) label map -> (1 + K, H, W) uint8: what stays bare, then each region, all with blurred outlines."""
    radius = max(1.0, FEATHER * max(labels.shape))
    # Masks leave slivers of no region between neighbours. Left bare, they would trace the boundary in the old colours.
    bare = ndimage.grey_opening(labels == 0, 2 * int(radius) + 1)
    regions = bare, *(labels == label for label in range(1, int(labels.max()) + 1))
    blur = ImageFilter.GaussianBlur(radius)
    return np.stack([np.asarray(Image.fromarray(region * np.uint8(255)).filter(blur)) for region in regions])


def blend(
    photo: np.ndarray, regions: np.ndarray, textures: Sequence[np.ndarray], strength: float, random: np.random.Generator
) -> np.ndarray:
    """An (H, W, 3) uint8 photo with a texture over each of its `soft_regions`. At strength 1 only the texture shows.

    A cut along the label's outline would be a line that a model could learn in place of the textures, and so would
    the dull band that a plain cross-fade leaves. So textures pass into each other along a line that wanders about
    the outline, and keep their contrast as they do.
    """
    weights = np.stack([region * _wobble(region.shape, random) for region in regions])  # (1 + K, H, W)
    weights[0] += 1e-3  # where nothing reaches, the photo stays
    weights *= strength / weights.sum(axis=0)
    cover = strength - weights[0]
    # Mixing independent details by weights w scales their contrast by ‖w‖₂, so it is scaled back up to Σw.
    gain = cover / np.maximum(np.sqrt(np.einsum("kyx,kyx->yx", weights[1:], weights[1:])), 1e-6)
    picture = np.ascontiguousarray(photo.transpose(2, 0, 1)) * (1 - cover)  # (3, H, W): long rows are fast
    for region, weight, texture in zip(regions[1:], weights[1:], textures, strict=True):
        for rows, columns in ndimage.find_objects((region > 0).view(np.uint8)):  # its box, if any of it is left
            pixels = _covering(texture, (rows.stop - rows.start, columns.stop - columns.start), region.shape, random)
            mean = pixels.mean(axis=(1, 2), keepdims=True)
            picture[:, rows, columns] += ((pixels - mean) * gain[rows, columns] + mean) * weight[rows, columns]
    return np.dstack(tuple(np.clip(picture + 0.5, 0, 255).astype(np.uint8)))


def _covering(
    texture: np.ndarray, shape: tuple[int, int], frame: tuple[int, ...], random: np.random.Generator
) -> np.ndarray:
    """(3, h, w) float32 from a texture that is turned, cropped and scaled to span the frame. Tiles would show joins."""
    image = Image.fromarray(texture)
    if turn := int(random.integers(8)):
        image = image.transpose(Image.Transpose(turn - 1))
    scale = min(image.height / frame[0], image.width / frame[1]) * random.uniform(0.7, 1)
    rows, columns = shape[0] * scale, shape[1] * scale
    top, left = random.uniform(0, image.height - rows), random.uniform(0, image.width - columns)
    image = image.resize((shape[1], shape[0]), Image.Resampling.BICUBIC, (left, top, left + columns, top + rows))
    return np.array(image.split(), np.float32)


def _wobble(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """(H, W) float32: smooth noise, which shifts where a region wins over its neighbours."""
    noise = Image.fromarray(np.exp(random.normal(0, 0.7, (WOBBLE_CELLS, WOBBLE_CELLS))).astype(np.float32))
    return np.asarray(noise.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))

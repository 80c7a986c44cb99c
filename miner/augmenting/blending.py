"""Blending texture photos into the regions of a photo, a strip at a time, so that floats never fill a large one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter
from scipy import ndimage

from detecture.miner.imaging.masks import resize_labels
from detecture.miner.imaging.rejection import Reason, Unusable

FEATHER = 1 / 200  # the width of the passage from one region to the next, as a share of the longest side
WOBBLE_CELLS = 24
WEIGHTS_SIDE = 1024  # weights are smooth, so those of a longer photo are worked out at this size and enlarged
TEXTURE_SIDE = 4096  # the most at which a texture is worth decoding
STRIP_PIXELS = 1 << 20
MAX_SIDE = 65_500  # JPEG's


class _Layer(NamedTuple):
    """A texture, as it lies over the box of its region."""

    texture: np.ndarray  # (h, w, 3) uint8
    rows: range  # the box, in the photo
    columns: range
    top: float  # the box's corner, in the texture
    left: float
    scale: float  # texture pixels for each of the photo's

    def pixels(self, rows: range) -> np.ndarray:
        """(3, len(rows), len(columns)) float32, for some of the box's rows."""
        top = self.top + (rows.start - self.rows.start) * self.scale
        reach = math.ceil(2 * max(1.0, self.scale)) + 1  # of the bicubic filter
        first, bottom = max(0, int(top) - reach), min(top + len(rows) * self.scale, len(self.texture))
        image = Image.fromarray(self.texture[first : int(bottom) + reach])
        box = self.left, top - first, min(self.left + len(self.columns) * self.scale, image.width), bottom - first
        return np.array(image.resize((len(self.columns), len(rows)), Image.Resampling.BICUBIC, box).split(), np.float32)

    def mean(self) -> np.ndarray:
        """(3, 1, 1) float32, over the whole box."""
        bottom, right = self.top + len(self.rows) * self.scale, self.left + len(self.columns) * self.scale
        crop = self.texture[int(self.top) : int(bottom) + 1, int(self.left) : int(right) + 1]
        return np.array([crop[..., channel].mean() for channel in range(3)], np.float32)[:, None, None]


def soft_regions(labels: np.ndarray) -> np.ndarray:
    """(H, W) label map -> (1 + K, h, w) uint8: what stays bare, then each region, all with blurred outlines."""
    if (side := max(labels.shape)) > MAX_SIDE:
        raise Unusable(Reason.TOO_LARGE, f"it is {side:,} pixels long, and a variant is a JPEG of {MAX_SIDE:,} at most")
    n_regions = int(labels.max())
    labels = resize_labels(labels, tuple(math.ceil(one * min(side, WEIGHTS_SIDE) / side) for one in labels.shape))
    radius = max(1.0, FEATHER * max(labels.shape))
    # Masks leave slivers of no region between neighbours. Left bare, they would trace the boundary in the old colours.
    bare = ndimage.grey_opening(labels == 0, 2 * int(radius) + 1)
    regions = bare, *(labels == label for label in range(1, n_regions + 1))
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
    shape = height, width = photo.shape[0], photo.shape[1]
    weights = np.stack([region * _wobble(region.shape, random) for region in regions])  # (1 + K, h, w)
    weights[0] += 1e-3  # where nothing reaches, the photo stays
    weights *= strength / weights.sum(axis=0)
    cover = strength - weights[0]
    # Mixing independent details by weights w scales their contrast by ‖w‖₂, so it is scaled back up to Σw.
    gain = cover / np.maximum(np.sqrt(np.einsum("kyx,kyx->yx", weights[1:], weights[1:])), 1e-6)
    layers = [
        (layer := _lay(texture, box, region.shape, shape, random), layer.mean(), weight)
        for region, weight, texture in zip(regions[1:], weights[1:], textures, strict=True)
        for box in ndimage.find_objects((region > 0).view(np.uint8))  # if any of the region is left
    ]

    blended, step = np.empty_like(photo), max(1, STRIP_PIXELS // width)
    for top in range(0, height, step):
        strip = range(top, min(top + step, height))
        picture = np.ascontiguousarray(photo[top : strip.stop].transpose(2, 0, 1))  # (3, rows, W): long rows are fast
        picture = picture * (1 - _enlarged(cover, shape, strip, range(width)))
        for layer, mean, weight in layers:
            if rows := range(max(top, layer.rows.start), min(strip.stop, layer.rows.stop)):
                part = picture[:, rows.start - top : rows.stop - top, layer.columns.start : layer.columns.stop]
                part += (layer.pixels(rows) - mean) * _enlarged(weight * gain, shape, rows, layer.columns)
                part += mean * _enlarged(weight, shape, rows, layer.columns)
        blended[top : strip.stop] = np.dstack(tuple(np.clip(picture + 0.5, 0, 255).astype(np.uint8)))
    return blended


def _lay(
    texture: np.ndarray,
    box: tuple[slice, ...],
    box_frame: tuple[int, ...],
    frame: tuple[int, int],
    random: np.random.Generator,
) -> _Layer:
    """A texture that is turned, cropped and scaled to span the photo's frame. Tiles would show joins."""
    turn = int(random.integers(8))
    texture = np.rot90(texture[::-1] if turn >= 4 else texture, turn)
    rows, columns = (  # a pixel wider, as enlarging spreads the weights
        range(max(0, (one.start - 1) * large // small), min(large, -(-(one.stop + 1) * large // small)))
        for one, small, large in zip(box, box_frame, frame, strict=True)
    )
    height, width = texture.shape[:2]
    scale = min(height / frame[0], width / frame[1]) * random.uniform(0.7, 1)
    top, left = random.uniform(0, height - len(rows) * scale), random.uniform(0, width - len(columns) * scale)
    return _Layer(texture, rows, columns, top, left, scale)


def _enlarged(weights: np.ndarray, shape: tuple[int, int], rows: range, columns: range) -> np.ndarray:
    """Some rows and columns of (h, w) float32 weights, as they are at the photo's shape."""
    if weights.shape == shape:
        return weights[rows.start : rows.stop, columns.start : columns.stop]
    (height, width), (down, across) = weights.shape, shape
    box = (
        columns.start * width / across,
        rows.start * height / down,
        columns.stop * width / across,
        rows.stop * height / down,
    )
    return np.asarray(Image.fromarray(weights).resize((len(columns), len(rows)), Image.Resampling.BILINEAR, box))


def _wobble(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """(h, w) float32: smooth noise, which shifts where a region wins over its neighbours."""
    noise = Image.fromarray(np.exp(random.normal(0, 0.7, (WOBBLE_CELLS, WOBBLE_CELLS))).astype(np.float32))
    return np.asarray(noise.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))

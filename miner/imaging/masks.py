"""Masks as arrays of class ids, and masks brought into line with their photos."""

import numpy as np
from PIL import Image

from .legend import ids_of_greys
from .mask_files import read_mask
from .photos import Header
from .rejection import Reason, Unusable
from .tiff import turned


def decode_mask(data: bytes) -> np.ndarray:
    """(H, W) uint8 or uint16 class ids from a mask that holds them. `mask_colours` reads colours as well."""
    pixels = decode_mask_pixels(data)
    return ids_of_greys(pixels) if pixels.ndim == 3 else pixels


def decode_mask_pixels(data: bytes) -> np.ndarray:
    """(H, W) uint8 or uint16 values or palette indices, or (H, W, 3) uint8 colours. Unlabelled pixels are 0."""
    return read_mask(data).filled(0)


def align(mask: np.ndarray, photo: Header, upright: bool = False) -> np.ndarray:
    """An (h, w) mask, turned and scaled to lie exactly on the upright photo. `upright` says that it was drawn there."""
    if mask.shape == photo.shape and photo.orientation == 1:
        return mask
    shown = photo.upright_shape
    fits_upright, fits_stored = _same_shape(mask.shape, shown), _same_shape(mask.shape, photo.shape)
    if not (fits_upright or fits_stored):
        sizes = f"the mask is {mask.shape[1]}×{mask.shape[0]} and the photo {shown[1]}×{shown[0]}"
        raise Unusable(Reason.SIZE_MISMATCH, sizes)
    if photo.orientation != 1 and fits_upright and fits_stored and not upright:
        raise Unusable(
            Reason.AMBIGUOUS_ROTATION,
            f"the photo has EXIF orientation {photo.orientation}, and the mask fits it both turned and unturned; "
            "save the photo as it was labelled, without that tag",
        )
    return resize_labels(mask if fits_upright else turned(mask, photo.orientation), shown)


def resize_labels(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(h, w) ids at the (H, W) that `shape` starts with. Each pixel takes the id under its centre."""
    if labels.shape == shape[:2]:
        return labels
    return np.asarray(Image.fromarray(labels).resize((shape[1], shape[0]), Image.Resampling.NEAREST))


def _same_shape(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether the smaller size is the larger one scaled, give or take the rounding of a side."""
    (height, width), (large_height, large_width) = sorted((one, other), key=sum)
    return abs(height * large_width - width * large_height) < max(large_height, large_width)

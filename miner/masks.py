"""Mask files as arrays of class ids, and masks brought into line with their photos."""

import io
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageOps

from .classes import MAX_CLASS_ID
from .flat_png import SIGNATURE, decode_flat_png
from .photos import Header, open_image
from .rejection import Reason, Unusable

Colours = Mapping[tuple[int, int, int], int]  # RGB -> class id
# For each EXIF orientation that swaps the sides: the steps down and across that turn the transposed pixels upright.
_TURNS = {5: (1, 1), 6: (1, -1), 7: (-1, -1), 8: (-1, 1)}


def decode_mask(data: bytes, colours: Colours | None = None) -> np.ndarray:
    """(H, W) uint8 or uint16 class ids from a grey, palette, 16-bit or colour mask."""
    pixels = decode_mask_pixels(data)
    if pixels.ndim == 3:
        return _ids_of_colours(pixels, colours or {})
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels
    ids = pixels.astype(np.uint16) if pixels.min() >= 0 and pixels.max() <= MAX_CLASS_ID else None
    if ids is None or (ids != pixels).any():
        raise Unusable(Reason.UNKNOWN_CLASS, f"class ids must be whole numbers from 0 to {MAX_CLASS_ID}")
    return ids


def decode_mask_pixels(data: bytes) -> np.ndarray:
    """(H, W) values or palette indices, or (H, W, 3) colours."""
    if data.startswith(SIGNATURE) and (pixels := decode_flat_png(data)) is not None:
        return pixels
    with open_image(io.BytesIO(data), Reason.UNREADABLE_MASK) as image:
        if image.format in ("JPEG", "MPO") or (image.format == "WEBP" and b"VP8L" not in data):
            raise Unusable(Reason.JPEG_MASK, f"lossy {image.format} changes class ids; export the masks again as PNG")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in ("LA", "PA"):
            return np.asarray(image.getchannel(0))
        if image.mode == "1":
            return np.asarray(image).astype(np.uint8)
        return np.asarray(image.convert("RGB") if len(image.getbands()) > 1 else image)


def pack_colours(pixels: np.ndarray) -> np.ndarray:
    """(..., 3) uint8 -> (...) uint32: R + 256·G + 65536·B."""
    return pixels[..., 0] | pixels[..., 1].astype(np.uint32) << 8 | pixels[..., 2].astype(np.uint32) << 16


def _ids_of_colours(pixels: np.ndarray, colours: Colours) -> np.ndarray:
    packed = pack_colours(pixels).ravel()
    starts = np.flatnonzero(np.r_[True, packed[1:] != packed[:-1]])  # look up each run of one colour once
    codes, of_run = np.unique(packed[starts], return_inverse=True)
    found = [(code & 255, code >> 8 & 255, code >> 16) for code in codes[: MAX_CLASS_ID + 2].tolist()]
    if all(colour in colours for colour in found):
        ids = [colours[colour] for colour in found]
    elif not colours and all(red == green == blue for red, green, blue in found):  # a grey mask saved as RGB
        ids = [red for red, _, _ in found]
    else:
        red, green, blue = next(c for c in found if c not in colours and (colours or len(set(c)) > 1))
        raise Unusable(Reason.UNKNOWN_CLASS, f"no class has the colour #{red:02x}{green:02x}{blue:02x}")
    return np.repeat(np.array(ids, np.uint16)[of_run], np.diff(starts, append=packed.size)).reshape(pixels.shape[:2])


def align(mask: np.ndarray, photo: Header) -> np.ndarray:
    """An (h, w) mask, turned and scaled to lie exactly on the upright photo."""
    if mask.shape == photo.shape and photo.orientation == 1:
        return mask
    upright = (photo.shape[1], photo.shape[0]) if photo.orientation in _TURNS else photo.shape
    fits_upright, fits_stored = _same_shape(mask.shape, upright), _same_shape(mask.shape, photo.shape)
    if not (fits_upright or fits_stored):
        sizes = f"the mask is {mask.shape[1]}×{mask.shape[0]} and the photo {upright[1]}×{upright[0]}"
        raise Unusable(Reason.SIZE_MISMATCH, sizes)
    if photo.orientation != 1 and fits_upright and fits_stored:
        raise Unusable(
            Reason.AMBIGUOUS_ROTATION,
            f"the photo has EXIF orientation {photo.orientation}, and the mask fits it both turned and unturned; "
            "save the photo as it was labelled, without that tag",
        )
    if not fits_upright:  # labelled on the stored pixels
        down, across = _TURNS[photo.orientation]
        mask = mask.T[::down, ::across]
    return resize_labels(mask, upright)


def resize_labels(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(h, w) ids at the (H, W) that `shape` starts with. Each pixel takes the id under its centre."""
    if labels.shape == shape[:2]:
        return labels
    return np.asarray(Image.fromarray(labels).resize((shape[1], shape[0]), Image.Resampling.NEAREST))


def _same_shape(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether the smaller size is the larger one scaled, give or take the rounding of a side."""
    (height, width), (large_height, large_width) = sorted((one, other), key=sum)
    return abs(height * large_width - width * large_height) < max(large_height, large_width)

"""Mask files as arrays of class ids, and masks brought into line with their photos."""

import io

import imagecodecs
import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from detecture.miner.classes import MAX_CLASS_ID

from .flat_png import SIGNATURE, decode_flat_png
from .legend import ids_of_greys
from .photos import Header, open_image, upright
from .rejection import Reason, Unusable

_RGB_PNG = b"\x08\x02"  # the depth and colour type in its header
# For each EXIF orientation that swaps the sides: the steps down and across that turn the transposed pixels upright.
_TURNS = {5: (1, 1), 6: (1, -1), 7: (-1, -1), 8: (-1, 1)}


def decode_mask(data: bytes) -> np.ndarray:
    """(H, W) uint8 or uint16 class ids from a grey, palette or 16-bit mask. `mask_colours` reads colours as well."""
    pixels = decode_mask_pixels(data)
    return ids_of_greys(pixels) if pixels.ndim == 3 else pixels


def decode_mask_pixels(data: bytes) -> np.ndarray:
    """(H, W) uint8 or uint16 values or palette indices, or (H, W, 3) uint8 colours."""
    if data.startswith(SIGNATURE) and (pixels := decode_flat_png(data)) is not None:
        return pixels
    with open_image(io.BytesIO(data), Reason.UNREADABLE_MASK) as image:
        _require_exact(image, data)
        if data[24:26] == _RGB_PNG and image.format == "PNG" and not image.info.keys() & {"exif", "transparency"}:
            return imagecodecs.spng_decode(data)  # into one array, where Pillow fills three
        shown = upright(image)
        if shown.mode in ("LA", "PA", "RGBA"):
            return _without_alpha(np.asarray(shown))
        pixels = np.asarray(shown if shown.mode == "RGB" or len(shown.getbands()) == 1 else shown.convert("RGB"))
    if pixels.dtype in (np.uint8, np.uint16):
        return pixels
    ids = pixels.astype(np.uint16) if pixels.min() >= 0 and pixels.max() <= MAX_CLASS_ID else None
    if ids is None or (ids != pixels).any():
        raise Unusable(Reason.UNKNOWN_CLASS, f"class ids must be whole numbers from 0 to {MAX_CLASS_ID}")
    return ids


def _require_exact(image: ImageFile, data: bytes) -> None:
    """Refuse a file whose values are not, or would not be read as, the ones that were labelled."""
    lossy_inside = image.format == "TIFF" and "jpeg" in image.info.get("compression", "")
    if image.format in ("JPEG", "MPO", "AVIF") or lossy_inside or (image.format == "WEBP" and b"VP8L" not in data):
        raise Unusable(Reason.JPEG_MASK, f"lossy {image.format} changes class ids; export the masks again as PNG")
    if len(image.getbands()) > 1 and any(";16" in str(tile.args) for tile in image.tile):  # Pillow keeps the high byte
        raise Unusable(Reason.UNREADABLE_MASK, "a 16-bit mask must have one channel")


def _without_alpha(pixels: np.ndarray) -> np.ndarray:
    """(H, W, 2 or 4) -> (H, W) or (H, W, 3)."""
    values, alpha = pixels[..., :-1], pixels[..., -1]
    if alpha.min() < alpha.max() and (values == values[0, 0]).all():
        raise Unusable(Reason.UNREADABLE_MASK, "only its alpha channel varies; save that channel as a grey PNG")
    return np.ascontiguousarray(values if values.shape[2] == 3 else values[..., 0])


def align(mask: np.ndarray, photo: Header) -> np.ndarray:
    """An (h, w) mask, turned and scaled to lie exactly on the upright photo."""
    if mask.shape == photo.shape and photo.orientation == 1:
        return mask
    shown = (photo.shape[1], photo.shape[0]) if photo.orientation in _TURNS else photo.shape
    fits_upright, fits_stored = _same_shape(mask.shape, shown), _same_shape(mask.shape, photo.shape)
    if not (fits_upright or fits_stored):
        sizes = f"the mask is {mask.shape[1]}×{mask.shape[0]} and the photo {shown[1]}×{shown[0]}"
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
    return resize_labels(mask, shown)


def resize_labels(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(h, w) ids at the (H, W) that `shape` starts with. Each pixel takes the id under its centre."""
    if labels.shape == shape[:2]:
        return labels
    return np.asarray(Image.fromarray(labels).resize((shape[1], shape[0]), Image.Resampling.NEAREST))


def _same_shape(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """Whether the smaller size is the larger one scaled, give or take the rounding of a side."""
    (height, width), (large_height, large_width) = sorted((one, other), key=sum)
    return abs(height * large_width - width * large_height) < max(large_height, large_width)

"""What a mask's file holds, before a table of classes explains it."""

import io
import math
import zipfile
import zlib
from functools import reduce
from tokenize import TokenError
from typing import IO, NamedTuple

import imagecodecs
import numpy as np
from PIL.ImageFile import ImageFile

from detecture.miner.classes import MAX_CLASS_ID

from .flat_png import SIGNATURE, decode_flat_png, early_chunk
from .photos import SUFFIXES, has_deep_values, open_image, upright
from .rejection import Reason, Unusable, check_size
from .tiff import open_tiff

ARRAY_SUFFIXES = ".npy", ".npz"
MASK_SUFFIXES = SUFFIXES.union(ARRAY_SUFFIXES)
BLACK_AND_WHITE = bytes(3) + b"\xff" * 3  # the palette of a mask with one bit a pixel
_PNG_TYPE, _PNG_PALETTE = 25, b"\x03"  # where its header states the colour type, and the type that has a palette
_RGB_PNG = b"\x08\x02"  # the depth and colour type
_WHOLE = f"class ids must be whole numbers from 0 to {MAX_CLASS_ID}"


class MaskPixels(NamedTuple):
    values: np.ndarray  # (H, W) uint8 or uint16 values or palette indices, or (H, W, 3) uint8 colours
    palette: bytes = b""  # R, G and B for each index
    unlabelled: np.ndarray | None = None  # (H, W) bool: transparent, negative or NaN
    no_data: float | None = None  # a value that the file calls so

    def filled(self, fill: object) -> np.ndarray:
        """The values, with this value or colour where there is no label."""
        if self.unlabelled is None:
            return self.values
        values = self.values.copy()
        np.copyto(values, np.asarray(fill, values.dtype), where=self.unlabelled[(..., None)[: values.ndim - 1]])
        return values


def read_mask(data: bytes, binary: bool = False) -> MaskPixels:
    """Of any picture, `.npy` or `.npz`. A `binary` mask may be drawn in its alpha channel alone."""
    if data.startswith(SIGNATURE) and (pixels := decode_flat_png(data)) is not None:
        palette, alphas = _png_palette(data), early_chunk(data, b"tRNS")
        clear = [index for index, alpha in enumerate(alphas) if not alpha] if palette else list(alphas[1:2])
        return MaskPixels(
            pixels, palette, _if_any(reduce(np.logical_or, (pixels == one for one in clear))) if clear else None
        )
    if data.startswith((b"\x93NUMPY", b"PK")):
        return _of_numbers(_read_array(data))
    with open_tiff(file := io.BytesIO(data), Reason.UNREADABLE_MASK) as tiff:
        if tiff:
            _require_lossless(not tiff.is_lossy, "TIFF")
            values = tiff.values()
            if tiff.has_alpha and tiff.depth in (2, 4):
                return _with_alpha(_of_numbers(values[..., :-1]), values[..., -1], binary)
            return _of_numbers(values, tiff.no_data)
    with open_image(file, Reason.UNREADABLE_MASK) as image:
        return _of_image(image, data, binary)


def palette_of(file: IO[bytes]) -> bytes:
    """A mask's palette, if it has one. Little else of the file is read."""
    if (start := file.read(1 << 16)).startswith(SIGNATURE):
        return _png_palette(start)
    with open_image(file, Reason.UNREADABLE_MASK) as image:
        return bytes(image.getpalette() or ()) if image.mode in ("P", "PA") else b""


def _png_palette(data: bytes) -> bytes:
    return early_chunk(data, b"PLTE") if data[_PNG_TYPE : _PNG_TYPE + 1] == _PNG_PALETTE else b""


def _of_image(image: ImageFile, data: bytes, binary: bool) -> MaskPixels:
    lossy_inside = "jpeg" in str(image.info.get("compression")) or (image.format == "WEBP" and b"VP8L" not in data)
    _require_lossless(image.format not in ("JPEG", "MPO", "AVIF", "HEIF") and not lossy_inside, image.format)
    if len(image.getbands()) > 1 and has_deep_values(image):  # Pillow keeps the high byte
        raise Unusable(Reason.UNREADABLE_MASK, "a 16-bit mask must have one channel")
    if data[24:26] == _RGB_PNG and image.format == "PNG" and not image.info.keys() & {"exif", "transparency"}:
        return MaskPixels(imagecodecs.spng_decode(data))  # into one array, where Pillow fills three
    shown = upright(image)
    palette = bytes(shown.getpalette() or ()) if shown.mode in ("P", "PA") else b""
    if shown.mode in ("LA", "PA", "RGBA"):
        pixels = np.asarray(shown)
        return _with_alpha(_of_numbers(pixels[..., :-1])._replace(palette=palette), pixels[..., -1], binary)
    mask = _of_numbers(np.asarray(shown if shown.mode == "RGB" or len(shown.getbands()) == 1 else shown.convert("RGB")))
    if shown.mode.startswith("I") and "transparency" in shown.info:  # too deep for `convert`
        mask = mask._replace(unlabelled=_if_any(mask.values == shown.info["transparency"]))
    elif shown.has_transparency_data:
        mask = mask._replace(unlabelled=_if_any(np.asarray(shown.convert("RGBA").getchannel("A")) == 0))
    return mask._replace(palette=palette or mask.palette)


def _require_lossless(is_lossless: bool, format: str | None) -> None:
    if not is_lossless:
        raise Unusable(Reason.JPEG_MASK, f"lossy {format} changes class ids; export the masks again as PNG")


def _with_alpha(mask: MaskPixels, alpha: np.ndarray, binary: bool) -> MaskPixels:
    least, most = alpha.min(), alpha.max()
    if least == most != 0:
        return mask
    is_flat = (mask.values == mask.values[0, 0]).all()
    if is_flat and least < most:
        if binary:
            return _of_numbers(alpha)
        raise Unusable(Reason.UNREADABLE_MASK, "only its alpha channel varies; save that channel as a grey PNG")
    if not (most or is_flat):
        raise Unusable(Reason.UNREADABLE_MASK, "it is wholly transparent; if its classes count, save it without alpha")
    return mask._replace(unlabelled=_if_any(alpha == 0 if mask.unlabelled is None else mask.unlabelled | (alpha == 0)))


def _of_numbers(values: np.ndarray, no_data: float | None = None) -> MaskPixels:
    """(H, W), (H, W, 1) or (H, W, 3), of any real type."""
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if values.shape[2:] not in ((), (3,)):
        cause = f"it has {values.shape[2]} bands, where a mask has one of class ids or three of colours"
        raise Unusable(Reason.UNREADABLE_MASK, cause)
    if values.dtype == np.bool_:
        return MaskPixels(values.astype(np.uint8, order="C"), BLACK_AND_WHITE if values.ndim == 2 else b"")
    if values.dtype == np.uint8 or (values.dtype == np.uint16 and values.ndim == 2):
        return MaskPixels(np.ascontiguousarray(values), no_data=no_data)
    with np.errstate(invalid="ignore"):
        ids = values.astype(np.uint16 if values.ndim == 2 else np.uint8, order="C")
    if (other := _if_any(ids != values)) is not None:
        highest = np.iinfo(values.dtype).max if values.dtype.kind != "f" else np.float32(1e30)
        stray = other & (values >= 0) & (values < highest) & (values != (math.nan if no_data is None else no_data))
        if values.ndim == 3 or stray.any():
            rule = "colours must be whole numbers from 0 to 255" if values.ndim == 3 else _WHOLE
            first = values.flat[(stray if stray.any() else other).argmax()]
            raise Unusable(Reason.UNKNOWN_CLASS, f"{rule}, not {first:g}")
    return MaskPixels(ids, unlabelled=other, no_data=no_data)


def _if_any(pixels: np.ndarray) -> np.ndarray | None:
    return pixels if pixels.any() else None


def _read_array(data: bytes) -> np.ndarray:
    """The size is checked before the values are read, and no pickle is loaded."""
    try:
        file: IO[bytes] = io.BytesIO(data)
        if data.startswith(b"PK"):
            archive = zipfile.ZipFile(file)
            if len(names := archive.namelist()) != 1:
                raise ValueError(f"it holds {len(names)} arrays; save only the mask")
            file = archive.open(names[0])
        is_first_version = np.lib.format.read_magic(file) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        stated, _, dtype = header(file)
        shape = stated[1:] if len(stated) > 2 and stated[0] == 1 else stated
        if len(shape) not in (2, 3) or min(shape) < 1 or dtype.kind not in "biuf":
            raise ValueError(f"it holds {dtype} in the shape {stated}, and not (H, W) numbers")
        check_size(shape[1], shape[0], dtype.itemsize * math.prod(shape[2:]))
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False).reshape(shape)
    except (ValueError, EOFError, SyntaxError, TokenError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise Unusable(Reason.UNREADABLE_MASK, f"the array cannot be read: {error}") from None

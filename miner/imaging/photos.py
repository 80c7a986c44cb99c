"""Photos as they really come, turned into upright RGB without metadata."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile

from . import jpeg
from .rejection import Reason, Unusable

MAX_PIXELS = 120_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")
SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".avif")
)
LISTED_SUFFIXES = SUFFIXES | {".heic", ".heif"}  # phones' photos cannot be read, and are reported, not passed over
LOSSLESS_PIXELS = 4_000_000  # a photo that must be encoded again is PNG up to here, and JPEG above
_ENDINGS = {"JPEG": jpeg.END, "MPO": jpeg.END, "PNG": b"IEND\xaeB`\x82"}
_TURNS = "FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90"
_UPRIGHT = {orientation: Image.Transpose[turn] for orientation, turn in enumerate(_TURNS, 2)}
# The ways in which Pillow reports damage.
_DAMAGE = OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error


class Header(NamedTuple):
    shape: tuple[int, int]  # (H, W) as stored, before any rotation
    orientation: int  # EXIF: 1 is upright, and from 5 on the sides swap


@contextmanager
def open_image(file: IO[bytes], reason: Reason = Reason.UNREADABLE_PHOTO) -> Iterator[ImageFile]:
    """An image of a bearable size, not yet decoded. A failure inside the block becomes `reason`."""
    try:
        image = Image.open(file, formats=FORMATS)
        check_size(*image.size)
        yield image
    except Image.DecompressionBombError:
        raise Unusable(Reason.TOO_LARGE, f"over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise Unusable(reason, f"not a picture in a known format ({', '.join(FORMATS)})") from None
    except _DAMAGE as error:
        raise Unusable(reason, str(error)) from None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Unusable(Reason.TOO_LARGE, f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def read_header(file: IO[bytes]) -> Header:
    """A photo's size and orientation. It is decoded only if its last bytes hint that it was cut short."""
    if (shape := jpeg.plain_shape(file.read(4096))) and _ends_with(file, jpeg.END):
        check_size(shape[1], shape[0])
        return Header(shape, orientation=1)
    file.seek(0)
    with open_image(file) as image:
        header = Header((image.height, image.width), _orientation(image))
        if (ending := _ENDINGS.get(image.format or "")) and not _ends_with(file, ending):
            image.draft(None, (1, 1))
            image.load()
    return header


def decode_photo(data: bytes, longest_side: int | None = None) -> np.ndarray:
    """(H, W, 3) uint8 RGB, upright, shrunk if need be to `longest_side`."""
    with open_image(io.BytesIO(data)) as image:
        size = shrunk(image.size, longest_side or max(image.size))
        image.draft(None, size)
        if _orientation(image) >= 5:
            size = size[1], size[0]
        shown = as_rgb(upright(image))
        return np.asarray(shown if shown.size == size else shown.resize(size, Image.Resampling.LANCZOS))


def upright(image: Image.Image) -> Image.Image:
    """Turned by the orientation that `read_header` sees. `exif_transpose` may find another, or fail on a stray tag."""
    orientation = _orientation(image)
    return image.transpose(_UPRIGHT[orientation]) if orientation > 1 else image


def clean_photo(data: bytes) -> bytes:
    """The photo as it is stored: upright RGB with no metadata. An upright colour JPEG keeps its exact pixels."""
    with open_image(io.BytesIO(data)) as image:
        if image.format in ("JPEG", "MPO") and image.mode == "RGB" and _orientation(image) == 1:
            stripped = jpeg.without_metadata(data)
            check = Image.open(io.BytesIO(stripped))
            check.draft("L", (1, 1))  # reads every coded block, at half the cost of full size
            check.load()
            return stripped
    photo = decode_photo(data)
    return encode_png(photo) if photo.size <= 3 * LOSSLESS_PIXELS else encode_jpeg(photo)


def encode_png(pixels: np.ndarray) -> bytes:
    """An (H, W) label map or an (H, W, 3) photo."""
    row_filter = imagecodecs.PNG.FILTER.NONE if pixels.ndim == 2 else imagecodecs.PNG.FILTER.UP
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=2, filter=row_filter))


def encode_jpeg(photo: np.ndarray, quality: int = 95) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(photo).save(buffer, "JPEG", quality=quality, subsampling=0 if quality >= 90 else 2)
    return buffer.getvalue()


def photo_suffix(stored: bytes) -> str:
    return ".png" if stored.startswith(b"\x89PNG") else ".jpg"


def shrunk(size: tuple[int, int], longest_side: int) -> tuple[int, int]:
    """A size that is no longer than `longest_side`, in the same proportions."""
    scale = min(1, longest_side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _ends_with(file: IO[bytes], ending: bytes) -> bool:
    file.seek(-len(ending), os.SEEK_END)
    return file.read() == ending


def _orientation(image: Image.Image) -> int:
    # Pillow gives a TIFF upright by itself. It would decode a whole PNG to look for tags, so ask only if there are any.
    if image.format == "TIFF" or not image.info.keys() & {"exif", "xmp", "Raw profile type exif"}:
        return 1
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return int(orientation) if orientation and orientation in range(1, 9) else 1


def as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # `convert` would clip these to white or black
        values = np.asarray(image)
        white = 65535 if image.mode != "F" else 1 if values.max() <= 1 else 255
        image = Image.fromarray(np.rint(np.clip(values * np.float32(255 / white), 0, 255)).astype(np.uint8))
    if image.has_transparency_data:  # on white, as viewers show it: pixels that were hidden stay hidden
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")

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
from .levels import Bands, Levels, rgb_of
from .rejection import MAX_PIXELS, Reason, Unusable, check_size
from .tiff import open_tiff, turned

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM", "AVIF")
JPEG_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif")
LOSSY_SUFFIXES = (*JPEG_SUFFIXES, ".avif", ".heic", ".heif", ".hif")
SUFFIXES = frozenset((*LOSSY_SUFFIXES, ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm"))
LOSSLESS_PIXELS = 4_000_000  # a photo that must be encoded again is PNG up to here, and JPEG above
_ENDINGS = {"JPEG": jpeg.END, "MPO": jpeg.END, "PNG": b"IEND\xaeB`\x82"}
_TURNS = "FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE", "ROTATE_270", "TRANSVERSE", "ROTATE_90"
_UPRIGHT = {orientation: Image.Transpose[turn] for orientation, turn in enumerate(_TURNS, 2)}
# The ways in which Pillow reports damage.
_DAMAGE = OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, LookupError, struct.error
_START = 4096  # bytes: they hold a plain JPEG's segments


class Header(NamedTuple):
    shape: tuple[int, int]  # (H, W) as stored, before any rotation
    orientation: int  # EXIF: 1 is upright, and from 5 on the sides swap

    @property
    def upright_shape(self) -> tuple[int, int]:
        return (self.shape[1], self.shape[0]) if self.orientation >= 5 else self.shape


@contextmanager
def open_image(file: IO[bytes], reason: Reason = Reason.UNREADABLE_PHOTO) -> Iterator[ImageFile]:
    """An image of a bearable size, not yet decoded. A failure inside the block becomes `reason`."""
    file.seek(0)
    start = file.read(12)
    is_heif = start[4:8] == b"ftyp" and start[8:].startswith((b"he", b"mif", b"msf"))
    try:
        if is_heif:
            import pillow_heif

            pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
        image = Image.open(file, formats=(*FORMATS, "HEIF") if is_heif else FORMATS)
        check_size(*image.size)
        yield image
    except Image.DecompressionBombError:
        raise Unusable(Reason.TOO_LARGE, f"over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        if is_heif:
            raise Unusable(reason, "the HEIC file is damaged; copy it again, or convert it to JPEG") from None
        raise Unusable(reason, f"not a picture in a known format ({', '.join(FORMATS)}, HEIC)") from None
    except _DAMAGE as error:
        raise Unusable(reason, str(error)) from None


def read_header(file: IO[bytes]) -> Header:
    """A photo's size and orientation. It is decoded only if it lacks its end marker, and so may be cut short."""
    if (plain := jpeg.plain_start(file.read(_START))) and _has_ending(file, jpeg.END, plain.scan_start):
        check_size(plain.width, plain.height)
        return Header((plain.height, plain.width), orientation=1)
    with open_tiff(file) as tiff:
        if tiff:
            return Header(tiff.shape, orientation=1)
    with open_image(file) as image:
        pixels_start, ending = file.tell(), _ENDINGS.get(image.format or "")
        header = Header((image.height, image.width), _orientation(image))
        if ending and not _has_ending(file, ending, pixels_start):
            file.seek(0)
            if not (ending == jpeg.END and jpeg.without_metadata(file.read())):
                image.draft(None, (1, 1))
                image.load()
    return header


def decode_photo(data: bytes, longest_side: int | None = None, of_set: Levels | None = None) -> np.ndarray:
    """(H, W, 3) uint8 RGB, upright, shrunk if need be to `longest_side`. See `sets` for the levels of a set."""
    is_jpeg = data.startswith(jpeg.START)
    if not is_jpeg and (bands := read_bands(data)):
        photo = rgb_of(bands, of_set)
        del bands
        size = shrunk((photo.shape[1], photo.shape[0]), longest_side or max(photo.shape))
        return photo if size == photo.shape[1::-1] else _pixels(Image.fromarray(photo), size)
    try:
        return _decode(data, longest_side)
    except Unusable as fault:  # a trailer with no end marker before it stops the decoder
        if not (is_jpeg and fault.reason != Reason.TOO_LARGE and (bare := jpeg.without_metadata(data))):
            raise
    with open_image(io.BytesIO(data)) as image:
        return np.ascontiguousarray(turned(_decode(bare, longest_side), _orientation(image)))


def _decode(data: bytes, longest_side: int | None) -> np.ndarray:
    with open_image(io.BytesIO(data)) as image:
        size = shrunk(image.size, longest_side or max(image.size))
        image.draft(None, size)
        shown = as_rgb(upright(image))
        turns = _orientation(image) >= 5
        if shown is not image:
            image.close()  # frees its pixels
        return _pixels(shown, (size[1], size[0]) if turns else size)


def _pixels(image: Image.Image, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(image if image.size == size else image.resize(size, Image.Resampling.LANCZOS))


def read_bands(data: bytes) -> Bands | None:
    """The upright values of a TIFF or a deep photo, which Pillow would cut to 8 bits or refuse. None for any other."""
    with open_tiff(file := io.BytesIO(data)) as tiff:
        if tiff:
            return tiff.bands()
    with open_image(file) as image:
        if not has_deep_values(image):
            return None
        if image.format == "PNG":
            return Bands.of(turned(imagecodecs.png_decode(data), _orientation(image)), has_alpha=True)
        import cv2

        values = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        if values is None:
            raise ValueError("the file is damaged or cut short")
        return Bands.of(np.atleast_3d(values)[..., ::-1], has_alpha=False)


def has_deep_values(image: ImageFile) -> bool:
    """Whether a PNG or PPM file, not yet decoded, has more than 8 bits a value."""
    codings = str([tile.args for tile in image.tile])
    return image.format in ("PNG", "PPM") and (image.mode[0] in "IF" or ";16" in codings or "65535" in codings)


def upright(image: Image.Image) -> Image.Image:
    """Turned by the orientation that `read_header` sees. `exif_transpose` may find another, or fail on a stray tag."""
    orientation = _orientation(image)
    return image.transpose(_UPRIGHT[orientation]) if orientation > 1 else image


def clean_photo(data: bytes) -> bytes:
    """The photo as it is stored: upright RGB with no metadata. An upright colour JPEG keeps its exact pixels."""
    if _is_upright_colour_jpeg(data) and (bare := jpeg.without_metadata(data)):
        return bare
    return encode_photo(decode_photo(data))


def _is_upright_colour_jpeg(data: bytes) -> bool:
    if plain := jpeg.plain_start(data):
        check_size(plain.width, plain.height)
        return plain.components == 3
    if not data.startswith(jpeg.START):
        return False
    with open_image(io.BytesIO(data)) as image:
        return image.mode == "RGB" and _orientation(image) == 1


def encode_photo(photo: np.ndarray) -> bytes:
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


def _has_ending(file: IO[bytes], ending: bytes, earliest: int) -> bool:
    """Searched from the back, so that a maker's trailer costs little and a plain file nothing."""
    stop, length = file.seek(0, os.SEEK_END), 1024
    while stop - earliest >= len(ending):
        start = file.seek(max(earliest, stop - length))
        if file.read(stop - start).rfind(ending) >= 0:
            return True
        stop, length = start + len(ending) - 1, min(8 * length, 1 << 20)
    return False


def _orientation(image: Image.Image) -> int:
    # Pillow gives a TIFF upright by itself. It would decode a whole PNG to look for tags, so ask only if there are any.
    if image.format == "TIFF" or not image.info.keys() & {"exif", "xmp", "Raw profile type exif"}:
        return 1
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return int(orientation) if orientation and orientation in range(1, 9) else 1


def as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # `convert` would clip these to white or black
        return Image.fromarray(rgb_of(np.asarray(image)))
    if image.has_transparency_data:  # on white, as viewers show it: pixels that were hidden stay hidden
        layer, image = image if image.mode == "RGBA" else image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return image if image.mode == "RGB" else image.convert("RGB")

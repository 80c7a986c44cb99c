"""TIFF files of any number type and any number of bands. Pillow reads the rest: palettes, CMYK and the like."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import numpy as np

from .levels import Bands, opaque_value, sampled
from .rejection import Reason, Unusable, check_size

SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_MIN_IS_WHITE, _MIN_IS_BLACK, _RGB = 0, 1, 2
_ALPHAS = 1, 2  # among the kinds of extra band
_LOSSY = "JPEG", "OJPEG", "JPEG_LOSSY", "ALT_JPEG"
_ORIENTATION, _NO_DATA = 274, 42113
_MOST_BANDS = 16  # in an array whose axes have no names


class Tiff(NamedTuple):
    """The first picture in an open file."""

    page: Any
    array: Any  # tifffile's page, or its series where the bands are stored as pages
    axes: tuple[int, ...]  # where that array has its rows, its columns and, if any, its bands

    @property
    def shape(self) -> tuple[int, int]:
        """(H, W), upright."""
        height, width = (int(self.array.shape[axis]) for axis in self.axes[:2])
        return (width, height) if self._orientation >= 5 else (height, width)

    @property
    def depth(self) -> int:
        """The number of bands."""
        return int(self.array.shape[self.axes[2]]) if len(self.axes) > 2 else 1

    @property
    def is_lossy(self) -> bool:
        return getattr(self.page.compression, "name", "") in _LOSSY

    @property
    def is_deep(self) -> bool:
        return self.page.dtype not in (np.uint8, np.bool_)

    @property
    def no_data(self) -> float | None:
        with suppress(TypeError, ValueError):
            return float(self.page.tags.valueof(_NO_DATA))
        return None

    @property
    def has_alpha(self) -> bool:
        return any(extra in _ALPHAS for extra in self.page.extrasamples[:1])

    @property
    def _orientation(self) -> int:
        return stated if (stated := self.page.tags.valueof(_ORIENTATION)) in range(1, 9) else 1

    def values(self) -> np.ndarray:
        """(H, W) or (H, W, C), upright, and as stored whatever the file says that they look like."""
        return turned(self.array.asarray(maxworkers=1).transpose(self.axes), self._orientation)

    def bands(self) -> Bands:
        """As a photo."""
        bands = Bands.of(self.values(), self.has_alpha, self.no_data)
        colours, highest = bands.colours, 2**self.page.bitspersample - 1
        if self.page.photometric == _MIN_IS_WHITE and colours.dtype.kind in "ub":
            colours ^= colours.dtype.type(highest)
        if colours.dtype == np.uint8 and highest < 255:
            colours *= 255 // highest
        return bands if bands.alpha is None or _is_alpha(bands.alpha) else bands._replace(alpha=None)


@contextmanager
def open_tiff(file: IO[bytes], reason: Reason = Reason.UNREADABLE_PHOTO) -> Iterator[Tiff | None]:
    """None, with the file at its start, for any other picture. A failure inside the block becomes `reason`."""
    file.seek(0)
    is_tiff = file.read(4) in SIGNATURES
    file.seek(0)
    if not is_tiff:
        yield None
        return
    import tifffile

    logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # a fault is reported once, with its file's name
    try:
        with tifffile.TiffFile(file, _multifile=False) as opened:
            tiff = _first_picture(opened)
            file.seek(0)
            yield tiff
    except Unusable, MemoryError:
        raise
    except Exception as error:  # tifffile and each of its codecs fail in their own ways
        raise Unusable(reason, f"the TIFF cannot be read: {error}") from None


def _first_picture(opened: Any) -> Tiff | None:
    page = array = opened.pages.first
    if page.photometric not in (_MIN_IS_WHITE, _MIN_IS_BLACK, _RGB):
        return None
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise ValueError(f"its values are of the type {page.dtype}, and not real numbers")
    names = page.axes
    if page.ndim == 2 and (opened.is_shaped or opened.is_imagej or opened.is_ome):
        series = opened.series[0]
        if series.axes == "CYX":
            array, names = series, "SYX"
        elif series.axes == "QYX" and series.shape[2] <= _MOST_BANDS < series.shape[0]:
            array, names = series, "YXS"
    tiff = Tiff(page, array, tuple(names.index(name) for name in "YXS" if name in names))
    height, width = tiff.shape
    if not height * width:
        raise ValueError("it has no pixels")
    check_size(width, height, array.nbytes // (height * width))
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength, page.samplesperpixel * page.dtype.itemsize * page.tiledepth)
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > opened.filehandle.size:
        raise ValueError("it is cut short")
    return tiff


def _is_alpha(band: np.ndarray) -> bool:
    """Writers tag any fourth band as alpha, infrared too. In a true one, most of what shows is opaque."""
    values = sampled(band)
    shown = values[values > 0]
    return not shown.size or bool(np.mean(shown >= 0.98 * opaque_value(band)) >= 0.6)


def turned(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """An upright view of (H, W, ...) pixels that were stored with this EXIF orientation."""
    pixels = pixels.swapaxes(0, 1) if orientation >= 5 else pixels
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]

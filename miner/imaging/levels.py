"""Photos with more than 8 bits a value. Their files rarely say which value is white, so the values must."""

from typing import NamedTuple

import numpy as np

_CAMERA_WHITES = tuple(2**bits - 1 for bits in (8, 10, 11, 12, 13, 14, 16))
_SMALL = 32  # floats below this count in units of white, and not in a camera's steps
_SAMPLED = 250_000  # pixels
_AT_ONCE = 1 << 20  # pixels


class Levels(NamedTuple):
    black: float
    white: float


class Bands(NamedTuple):
    """A picture's values as its file holds them."""

    colours: np.ndarray  # (H, W, 1 or 3), of any real type
    alpha: np.ndarray | None = None  # (H, W)
    no_data: float | None = None

    @classmethod
    def of(cls, values: np.ndarray, has_alpha: bool, no_data: float | None = None) -> Bands:
        """(H, W) or (H, W, C) values. Of many bands, the first three are red, green and blue."""
        values = np.atleast_3d(values)
        count = 3 if values.shape[2] >= 3 else 1
        return cls(values[..., :count], values[..., count] if has_alpha and values.shape[2] > count else None, no_data)


def levels_of(bands: Bands) -> Levels:
    """The narrowest usual range that holds the values, less no-data values and a few stray ones."""
    dtype = bands.colours.dtype
    if dtype.kind == "b" or dtype == np.uint8:
        return Levels(0, 1 if dtype.kind == "b" else 255)
    values = sampled(bands.colours).astype(np.float64).ravel()
    fill = 1e30 if dtype.kind == "f" else np.iinfo(dtype).max
    values = values[(np.abs(values) < fill) & (values != bands.no_data) & (values != 65_535)]  # nor NaN
    values = values[(values >= 0) | (values > values.min(initial=0))]  # such as −9999
    sizes = np.abs(values) if values.size else np.zeros(1)
    peak = sizes[sizes <= 2 * np.quantile(sizes, 0.999, method="lower")].max()
    white = _white_above(peak, dtype.kind == "f")
    return Levels(-white if values.size and np.quantile(values, 0.02) < -white / 8 else 0, white)


def _white_above(peak: float, is_float: bool) -> float:
    peak /= 1.25 if is_float else 1  # arithmetic on floats overshoots white
    if is_float and (peak <= 0 or 1 / 64 < peak <= 1):
        return 1
    if (is_float and peak <= _SMALL) or peak > _CAMERA_WHITES[-1]:
        return float(2 ** np.ceil(np.log2(peak)))
    return next(white for white in _CAMERA_WHITES if white >= peak)


def sampled(values: np.ndarray) -> np.ndarray:
    """An even grid of the pixels of an (H, W, ...) picture."""
    step = max(1, int((values.shape[0] * values.shape[1] / _SAMPLED) ** 0.5))
    return values[::step, ::step]


def opaque_value(alpha: np.ndarray) -> float:
    return (
        1
        if alpha.dtype.kind == "b"
        else _white_above(float(np.nan_to_num(sampled(alpha)).max()), alpha.dtype.kind == "f")
    )


def rgb_of(picture: Bands | np.ndarray, of_set: Levels | None = None) -> np.ndarray:
    """(H, W, 3) uint8, by its own levels or by those of its set, whichever are wider. Alpha lays it on white."""
    bands = picture if isinstance(picture, Bands) else Bands.of(picture, has_alpha=False)
    black, white = widest([levels_of(bands), *filter(None, [of_set])])
    opaque = 1 if bands.alpha is None else opaque_value(bands.alpha)
    height, width, _ = bands.colours.shape
    photo, step = np.empty((height, width, 3), np.uint8), max(1, _AT_ONCE // width)
    for rows in (slice(top, top + step) for top in range(0, height, step)):
        values = bands.colours[rows]
        if values.dtype != np.uint8 or bands.alpha is not None:
            with np.errstate(all="ignore"):
                shown = (values.astype(np.float32) - np.float32(black)) * np.float32(255 / (white - black))
            shown = np.fmin(np.fmax(shown, 0), 255)  # these two also turn NaN to black
            if bands.no_data is not None and values.dtype != np.uint8:
                shown[values == bands.no_data] = 0
            if bands.alpha is not None:
                shown = 255 - (255 - shown) * np.fmin(np.fmax(bands.alpha[rows, :, None] / opaque, 0), 1)
            values = np.rint(shown)
        photo[rows] = values
    return photo


def widest(levels: list[Levels]) -> Levels:
    return Levels(min(one.black for one in levels), max(one.white for one in levels))

"""From a mask's colours to class ids."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba import njit

from detecture.miner.classes import Colour

from .rejection import Reason, Unusable


class Legend(NamedTuple):
    """The class id of each code, where a colour's code is R + 256·G + 65536·B."""

    codes: np.ndarray  # (N,) int64, rising
    ids: np.ndarray  # (N,) uint8 or uint16

    @classmethod
    def of(cls, ids: Mapping[int, int]) -> Legend:
        codes = sorted(ids)
        narrowest = np.uint8 if max(ids.values(), default=0) < 256 else np.uint16  # scoring is faster on bytes
        return cls(np.array(codes, np.int64), np.array([ids[code] for code in codes], narrowest))


class UnknownColour(Unusable):
    def __init__(self, colour: Colour) -> None:
        super().__init__(Reason.UNKNOWN_CLASS, f"no class has the colour {hex_colour(colour)}")


_GREYS = Legend.of({0x010101 * grey: grey for grey in range(256)})


def hex_colour(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def colour_of_code(code: int) -> Colour:
    return code & 255, code >> 8 & 255, code >> 16


def ids_of_greys(pixels: np.ndarray) -> np.ndarray:
    """A grey mask that was saved as RGB."""
    return ids_of_colours(pixels, _GREYS)


def ids_of_colours(pixels: np.ndarray, legend: Legend, bits: int = 0xFFFFFF) -> np.ndarray:
    """(H, W, 3) uint8 -> (H, W) ids. Only these `bits` of a colour's code count."""
    colours, ids = pixels.reshape(-1, 3), np.empty(pixels.shape[:2], legend.ids.dtype)
    colours.flags.writeable = False  # one type of argument, so one compilation
    if (unknown := _look_up(colours, *legend, bits, ids.ravel())) >= 0:
        raise UnknownColour(colour_of_code(unknown))
    return ids


@njit(cache=True, nogil=True)
def _look_up(colours: np.ndarray, codes: np.ndarray, ids: np.ndarray, bits: int, out: np.ndarray) -> int:
    """Fill (P,) `out` from (P, 3) colours; return the first code that is missing, or −1.

    A pixel nearly always has the colour of the one before, so the legend is searched only where it changes.
    """
    last, id_ = -1, 0
    for pixel in range(len(out)):
        code = (colours[pixel, 0] | colours[pixel, 1] << 8 | colours[pixel, 2] << 16) & bits
        if code != last:
            place = np.searchsorted(codes, code)
            if place == len(codes) or codes[place] != code:
                return code
            last, id_ = code, ids[place]
        out[pixel] = id_
    return -1

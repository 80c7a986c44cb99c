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
    ids: np.ndarray  # (N,) uint16

    @classmethod
    def of(cls, ids: Mapping[int, int]) -> "Legend":
        codes = sorted(ids)
        return cls(np.array(codes, np.int64), np.array([ids[code] for code in codes], np.uint16))


class UnknownColour(Unusable):
    def __init__(self, colour: Colour) -> None:
        super().__init__(Reason.UNKNOWN_CLASS, f"no class has the colour {hex_colour(colour)}")


_STRETCH = 32  # pixels
_GREYS = Legend.of({0x010101 * grey: grey for grey in range(256)})


def hex_colour(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def colour_of_code(code: int) -> Colour:
    return code & 255, code >> 8 & 255, code >> 16


def ids_of_greys(pixels: np.ndarray) -> np.ndarray:
    """A grey mask that was saved as RGB."""
    return ids_of_colours(pixels, _GREYS)


def ids_of_colours(pixels: np.ndarray, legend: Legend, bits: int = 0xFFFFFF) -> np.ndarray:
    """(H, W, 3) uint8 -> (H, W) uint16. Only these `bits` of a colour's code count."""
    colours, ids = pixels.ravel(), np.empty(pixels.shape[:2], np.uint16)
    colours.flags.writeable = False  # one type of argument, so one compilation
    if (unknown := _look_up(colours, *legend, bits, ids.ravel())) >= 0:
        raise UnknownColour(colour_of_code(unknown))
    return ids


@njit(cache=True, nogil=True)
def _look_up(colours: np.ndarray, codes: np.ndarray, ids: np.ndarray, bits: int, out: np.ndarray) -> int:
    """Fill (P,) `out` from (3P,) colours; return the first code that is missing, or −1.

    A pixel nearly always has the colour of the one before. So a whole stretch is compared at once, and the legend is
    searched only where the colour changes.
    """
    last, id_ = -1, 0
    for start in range(0, len(out), _STRETCH):
        if 0 < start <= len(out) - _STRETCH:
            changes, first = np.uint8(0), np.uint64(3 * start)  # unsigned indices need no checks
            for offset in range(3 * _STRETCH):
                at = first + np.uint64(offset)
                changes = np.uint8(changes | colours[at] ^ colours[at - np.uint64(3)])
            if not changes:
                for offset in range(_STRETCH):
                    out[np.uint64(start) + np.uint64(offset)] = id_
                continue
        for pixel in range(start, min(start + _STRETCH, len(out))):
            code = (colours[3 * pixel] | colours[3 * pixel + 1] << 8 | colours[3 * pixel + 2] << 16) & bits
            if code != last:
                place = np.searchsorted(codes, code)
                if place == len(codes) or codes[place] != code:
                    return code
                last, id_ = code, ids[place]
            out[pixel] = id_
    return -1

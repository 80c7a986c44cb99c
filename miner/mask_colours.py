"""Masks that paint their classes in colours, or whose palette matters."""

import io
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit

from .classes import ClassTable, Colour
from .flat_png import SIGNATURE
from .masks import decode_mask_pixels
from .photos import open_image
from .rejection import Reason, Unusable

_PNG_COLOUR_TYPE, _PNG_PALETTE = 25, 3  # where the header states it, and the type that has a palette
_ONE, _TWO = np.uint64(1), np.uint64(2)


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


_GREYS = Legend.of({0x010101 * grey: grey for grey in range(256)})


def hex_colour(colour: Colour) -> str:
    return f"#{bytes(colour).hex()}"


def colour_of(code: int) -> Colour:
    return code & 255, code >> 8 & 255, code >> 16


def decode_classes(data: bytes, classes: ClassTable, voc: bool = False) -> np.ndarray:
    """(H, W) uint8 or uint16 class ids from a mask of any form, read by the table's colours where it has them.

    With `voc` and a table that has none, an RGB mask is taken to be in the colours of VOC's palette.
    """
    pixels = decode_mask_pixels(data)
    if pixels.ndim == 2:
        palette = _palette(data)
        return _ids_of_indices(pixels, palette, classes) if palette else pixels
    try:
        return ids_of_colours(pixels, _legend(classes, voc))
    except UnknownColour as unknown:
        try:
            return ids_of_greys(pixels)
        except UnknownColour:
            if classes.by_colour or voc:
                raise unknown from None
            raise


def ids_of_greys(pixels: np.ndarray) -> np.ndarray:
    """A grey mask that was saved as RGB."""
    return ids_of_colours(pixels, _GREYS)


def ids_of_colours(pixels: np.ndarray, legend: Legend, bits: int = 0xFFFFFF) -> np.ndarray:
    """(H, W, 3) uint8 -> (H, W) uint16. Only these `bits` of a colour's code count."""
    flat, ids = pixels.reshape(-1), np.empty(pixels.shape[0] * pixels.shape[1], np.uint16)
    flat.flags.writeable = False  # one type of argument, so one compilation
    words, id_words = flat[: ids.size // 8 * 24].view(np.int64), ids[: ids.size // 8 * 8].view(np.int64)
    if (unknown := _look_up(flat, words, legend.codes, legend.ids, bits, ids, id_words)) >= 0:
        raise UnknownColour(colour_of(unknown))
    return ids.reshape(pixels.shape[:2])


@njit(cache=True, nogil=True)
def _look_up(
    flat: np.ndarray,
    words: np.ndarray,
    codes: np.ndarray,
    ids: np.ndarray,
    bits: int,
    out: np.ndarray,
    out_words: np.ndarray,
) -> int:
    """Fill `out` from RGB bytes; return the first code that is missing, or −1. Each `words` views its neighbour.

    Eight pixels are three words, and nearly always have the colour of the pixel before.
    """
    recent = np.full((256, 2), -1)  # code and id, by a hash of the code: a mask has few colours
    code, id_, whole = -1, 0, len(words) // 3
    counted = _repeated(bits)
    block = 0
    while 8 * block < len(out):
        for pixel in range(8 * block, min(8 * block + 8, len(out))):
            at = np.uint64(3 * pixel)  # an unsigned index needs no check
            found = (np.int64(flat[at]) | np.int64(flat[at + _ONE]) << 8 | np.int64(flat[at + _TWO]) << 16) & bits
            if found != code:
                code = int(found)
                slot = code * 0x9E3779B1 >> 24 & 255
                if recent[slot, 0] != code:
                    place = np.searchsorted(codes, code)
                    if place == len(codes) or codes[place] != code:
                        return code
                    recent[slot, 0], recent[slot, 1] = code, ids[place]
                id_ = recent[slot, 1]
            out[np.uint64(pixel)] = id_
        block += 1
        same, four_ids = _repeated(code), id_ * 0x0001000100010001
        while block < whole:
            at, to = np.uint64(3 * block), np.uint64(2 * block)
            first, second, third = words[at] & counted[0], words[at + _ONE] & counted[1], words[at + _TWO] & counted[2]
            if (first ^ same[0]) | (second ^ same[1]) | (third ^ same[2]):
                break
            out_words[to] = out_words[to + _ONE] = four_ids
            block += 1
    return -1


@njit(cache=True, nogil=True, inline="always")
def _repeated(code: int) -> tuple[int, int, int]:
    """Eight pixels of one colour, as three little-endian words."""
    return (
        code | code << 24 | code << 48,
        code >> 16 | code << 8 | code << 32 | code << 56,
        code >> 8 | code << 16 | code << 40,
    )


@lru_cache(maxsize=1)
def _legend(classes: ClassTable, voc: bool) -> Legend:
    ids = classes.by_colour or {_voc_colour(id_): id_ for id_ in classes.by_id if voc and id_ < 256}
    return Legend.of({int.from_bytes(bytes(colour), "little"): id_ for colour, id_ in ids.items()})


def _voc_colour(id_: int) -> Colour:
    """The id's bits are dealt to red, green and blue in turn, from each channel's top bit down."""
    red, green, blue = (sum((id_ >> 3 * bit + channel & 1) << 7 - bit for bit in range(3)) for channel in range(3))
    return red, green, blue


def _palette(data: bytes) -> bytes:
    """R, G and B for each index; nothing if the picture has no palette."""
    if data.startswith(SIGNATURE):
        at = data.find(b"PLTE") if data[_PNG_COLOUR_TYPE] == _PNG_PALETTE else -1
        return data[at + 4 : at + 4 + int.from_bytes(data[at - 4 : at])] if at > 0 else b""
    with open_image(io.BytesIO(data), Reason.UNREADABLE_MASK) as image:
        return bytes(image.getpalette() or ()) if image.mode in ("P", "PA") else b""


def _ids_of_indices(indices: np.ndarray, palette: bytes, classes: ClassTable) -> np.ndarray:
    """Indices are class ids, unless an optimiser made the palette out of a colour or a grey mask."""
    greys = palette[::3] if palette[::3] == palette[1::3] == palette[2::3] else None
    if not (doubtful := _doubtful_indices(palette, classes, greys is not None)):
        return indices
    flat = indices.ravel()
    used = np.unique(np.r_[flat[0], flat[1:][flat[1:] != flat[:-1]]]).tolist()
    if doubtful.isdisjoint(used) or 3 * used[-1] + 3 > len(palette):
        return indices
    colours = [colour_of(int.from_bytes(palette[3 * index : 3 * index + 3], "little")) for index in used]
    if all(colour in classes.by_colour for colour in colours):
        ids = [classes.by_colour[colour] for colour in colours]
    elif greys is None:
        raise UnknownColour(next(colour for colour in colours if colour not in classes.by_colour))
    elif not all(greys[index] in classes.by_id for index in used):
        return indices
    elif all(index in classes.by_id for index in used):
        raise Unusable(
            Reason.UNREADABLE_MASK, "both its palette's indices and its greys are class ids; save it as grey"
        )
    else:
        ids = [greys[index] for index in used]
    table = np.zeros(256, np.uint16)
    table[used] = ids
    return table[indices]


@lru_cache(maxsize=16)
def _doubtful_indices(palette: bytes, classes: ClassTable, is_grey: bool) -> frozenset[int]:
    """The indices whose colour, or grey, stands for another class than the index does."""
    colours = zip(palette[::3], palette[1::3], palette[2::3], strict=False)
    return frozenset(
        index
        for index, colour in enumerate(colours)
        if classes.by_colour.get(colour, colour[0] if is_grey else index) != index
    )

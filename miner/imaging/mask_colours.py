"""Masks that paint their classes in colours, or whose palette matters."""

import io
from functools import lru_cache

import numpy as np

from detecture.miner.classes import ClassTable, Colour

from .flat_png import SIGNATURE
from .legend import Legend, UnknownColour, colour_of_code, ids_of_colours, ids_of_greys
from .masks import decode_mask_pixels
from .photos import open_image
from .rejection import Reason, Unusable

_PNG_COLOUR_TYPE, _PNG_PALETTE = 25, 3  # where the header states it, and the type that has a palette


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
    colours = [colour_of_code(int.from_bytes(palette[3 * index : 3 * index + 3], "little")) for index in used]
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

"""From a mask of any form to class ids. One rule holds: where the table lists the colours that a mask shows, they
count, whether it stores them as RGB, as greys or through a palette. Otherwise its values are the ids.
"""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from detecture.miner.classes import ClassInfo, ClassTable, Colour, Kind

from .legend import Legend, UnknownColour, ids_of_colours, ids_of_greys
from .mask_files import BLACK_AND_WHITE, read_mask
from .rejection import Reason, Unusable

BLACK = 0, 0, 0
_GREYS = bytes(grey for grey in range(256) for _ in "rgb")  # a grey mask's palette
# The bits of an id are dealt to red, green and blue in turn, from each channel's top bit down.
_VOC = bytes(
    sum((id_ >> 3 * bit + channel & 1) << 7 - bit for bit in range(3)) for id_ in range(256) for channel in range(3)
)


def decode_classes(data: bytes, classes: ClassTable, voc: bool = False) -> np.ndarray:
    """(H, W) uint8 or uint16 class ids. With `voc`, a palette of all 256 colours is only for show."""
    mask = read_mask(data)
    if mask.no_data is not None and mask.no_data not in classes.by_id and mask.values.ndim == 2:
        tagged = mask.values == mask.no_data
        mask = mask._replace(unlabelled=tagged if mask.unlabelled is None else tagged | mask.unlabelled)
    palette = _GREYS if voc and len(mask.palette) == len(_VOC) else mask.palette or _GREYS
    if mask.unlabelled is None:
        return _ids(mask.values, palette, classes)
    if mask.unlabelled.all():
        return np.full(mask.unlabelled.shape, classes.no_data, np.uint16)
    labelled = mask.values[np.unravel_index(mask.unlabelled.argmin(), mask.unlabelled.shape)]
    ids = _ids(mask.filled(labelled), palette, classes)  # what lies under the unlabelled pixels must not count
    ids = ids.astype(np.uint16, copy=False) if classes.no_data > 255 else ids
    np.copyto(ids, classes.no_data, where=mask.unlabelled)
    return ids


def painted(classes: ClassTable, palettes: Sequence[bytes], voc: bool = False) -> ClassTable:
    """A table with no colours takes those of the palette that most masks have.

    Optimisers and drawing programs order each file's palette anew, so an index alone may mean another class in each.
    """
    counts = Counter(palette for palette in palettes if not is_grey(palette))
    if classes.by_colour or not (counts or voc):
        return classes
    usual = max(counts, key=lambda one: sum(counts[start] for start in counts if one.startswith(start)), default=_VOC)
    if voc and len(counts) > 1 and set(colours_in(usual)) <= set(colours_in(_VOC)):
        usual = _VOC
    colours = colours_in(usual)
    repeats = Counter(colour for id_, colour in enumerate(colours) if id_ in classes.by_id)
    shown = dict(classes.by_id)
    for id_, colour in enumerate(colours):  # unlisted indices too, so that they are reported as the ids that they are
        if repeats[colour] == (id_ in classes.by_id):
            shown[id_] = shown.get(id_, ClassInfo(id_, None, Kind.UNKNOWN))._replace(colour=colour)
            repeats[colour] = 2
    return ClassTable(shown.values())


def colours_in(palette: bytes) -> list[Colour]:
    return list(zip(palette[::3], palette[1::3], palette[2::3], strict=False))


def is_grey(palette: bytes) -> bool:
    return palette[::3] == palette[1::3] == palette[2::3]


def _ids(values: np.ndarray, palette: bytes, classes: ClassTable) -> np.ndarray:
    if values.ndim == 2:
        return _ids_of_indices(values, palette, classes)
    try:
        return ids_of_colours(values, _legend(classes))
    except UnknownColour as unknown:
        try:
            return ids_of_greys(values)
        except UnknownColour:
            if classes.by_colour:
                raise unknown from None
            raise


@lru_cache(maxsize=2)
def _listed(classes: ClassTable) -> dict[Colour, int]:
    """The class of each colour. Beside stated colours, a void value such as 0 or 255 stands for its grey."""
    voids = (id_ for id_, info in classes.by_id.items() if info.kind == Kind.VOID and id_ < 256 and not info.colour)
    return {(id_, id_, id_): id_ for id_ in voids if classes.by_colour} | classes.by_colour


@lru_cache(maxsize=2)
def _legend(classes: ClassTable) -> Legend:
    return Legend.of({int.from_bytes(bytes(colour), "little"): id_ for colour, id_ in _listed(classes).items()})


def _ids_of_indices(indices: np.ndarray, palette: bytes, classes: ClassTable) -> np.ndarray:
    if not (doubtful := _doubtful_indices(palette, classes)):
        return indices
    listed, colours, flat = _listed(classes), colours_in(palette), indices.ravel()
    if palette is _GREYS and (flat.item(0),) * 3 not in listed:  # plain ids, told without a pass over the pixels
        return indices
    used = np.unique(np.r_[flat[0], flat[1:][flat[1:] != flat[:-1]]]).tolist()
    if doubtful.isdisjoint(used) or used[-1] >= len(colours):
        return indices
    voids = {id_: id_ for id_, info in classes.by_id.items() if info.kind == Kind.VOID and not info.colour}
    ids = [listed.get(colours[index], -1 if is_grey(palette) else voids.get(index, -1)) for index in used]
    if -1 in ids:
        if not is_grey(palette):
            raise UnknownColour(colours[used[ids.index(-1)]])
        ids = [colours[index][0] for index in used]
        if ids == used or not all(grey in classes.by_id for grey in ids):
            return indices
        if all(index in classes.by_id for index in used):
            if palette == BLACK_AND_WHITE:
                return indices
            cause = "both its palette's indices and its greys are class ids; give the table colours, or save it as grey"
            raise Unusable(Reason.UNREADABLE_MASK, cause)
    table = np.zeros(256, np.uint16)
    table[used] = ids
    return table[indices]


@lru_cache(maxsize=16)
def _doubtful_indices(palette: bytes, classes: ClassTable) -> frozenset[int]:
    """The indices whose colour stands for another class than the index does, or for none in a palette of classes."""
    listed, colours, grey = _listed(classes), colours_in(palette), is_grey(palette)
    of_classes = not grey and len(set(colours)) <= 128 and bool(classes.by_colour.keys() & set(colours) - {BLACK})
    coloured = set(classes.by_colour.values())

    def agrees(index: int, colour: Colour) -> bool:
        if colour in listed:
            return listed[colour] == index
        return colour[0] == index if grey else not of_classes or (index in classes.by_id and index not in coloured)

    return frozenset(index for index, colour in enumerate(colours) if not agrees(index, colour))

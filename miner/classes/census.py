"""Which classes a corpus's masks hold: by id where the masks agree on ids, and otherwise by colour."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np

from detecture.miner.imaging.legend import UnknownColour, colour_of_code
from detecture.miner.imaging.mask_colours import BLACK, colours_in
from detecture.miner.imaging.mask_files import BLACK_AND_WHITE, read_mask
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.sources.corpus import Mask
from detecture.miner.sources.folder.pictures import ClassMask
from detecture.schemas import DetectureError

from . import ClassInfo, ClassTable, Colour, Kind

MAX_COLOURS = 1000  # in a corpus: more are the mark of smoothed edges, or of photos taken for masks
_AT_ONCE = 1 << 22  # pixels


class _Seen(NamedTuple):
    """What stands for a class in one mask. A palette gives both."""

    value: int | None
    colour: Colour | None


@dataclass
class Tally:
    images: int = 0
    area: float = 0.0  # summed over images, each of area 1
    largest: tuple[float, str] = (0.0, "")  # its largest share of an image that shows others too, and that id

    def add(self, other: Tally) -> None:
        self.images, self.area = self.images + other.images, self.area + other.area
        self.largest = max(self.largest, other.largest)


class Census:
    def __init__(self, classes: ClassTable) -> None:
        self._classes = self._coloured = classes
        self._is_listed = any(info.kind != Kind.VOID for info in classes.by_id.values())
        self._tallies: dict[_Seen, Tally] = defaultdict(Tally)
        self._colours: set[Colour | None] = set()

    def add(self, mask: Mask, id_: str) -> None:
        if isinstance(mask, ClassMask) and mask.order is not None and not mask.voc and self._is_listed:
            self._coloured = mask.classes  # it has the colours of the usual palette, which the draft must then state
        for seen, share in self._shares(mask).items():
            self._tallies[seen].add(Tally(1, share, (share % 1, id_)))
            self._colours.add(seen.colour)
        if len(self._colours) > MAX_COLOURS:
            raise DetectureError(
                f"By {id_}, the masks have over {MAX_COLOURS:,} colours. Export them without smoothing."
            )

    def _shares(self, mask: Mask) -> dict[_Seen, float]:
        """The share of a mask that each class covers."""
        try:
            if self._is_listed or not isinstance(mask, ClassMask):
                ids = mask.read()
                return {_Seen(id_, None): area / ids.size for id_, area in _areas(ids, None).items()}
        except UnknownColour:
            if not isinstance(mask, ClassMask):
                raise
            self._coloured = mask.classes
        pixels = read_mask(mask.file.read())
        areas, size = _areas(pixels.values, pixels.unlabelled), len(pixels.values) * pixels.values.shape[1]
        if pixels.values.ndim == 3:
            return {_Seen(None, colour_of_code(code)): area / size for code, area in areas.items()}
        colours = dict(enumerate(colours_in(pixels.palette) if pixels.palette != BLACK_AND_WHITE else []))
        return {_Seen(one, colours.get(one)): area / size for one, area in areas.items() if one != pixels.no_data}

    def rows(self) -> list[tuple[ClassInfo, Tally]]:
        """Every listed class and every class found, each once."""
        by_id, ids = {id_: self._coloured.by_id[id_] for id_ in self._classes.by_id}, self._ids_of_colours()
        tallies: dict[int, Tally] = defaultdict(Tally)
        for (value, colour), tally in self._tallies.items():
            shown = colour or (value or 0,) * 3  # a colour mask that has only greys may be saved as grey
            id_ = ids[shown] if colour or (shown in ids and not self._is_listed) else value or 0
            if id_ in by_id or id_ != self._classes.no_data:
                info = by_id.get(id_) or self._coloured.by_id.get(id_, ClassInfo(id_, None, Kind.UNKNOWN))
                by_id[id_] = info._replace(colour=colour or info.colour)
                tallies[id_].add(tally)
        return [(by_id[id_], tallies[id_]) for id_ in sorted(by_id)]

    def _ids_of_colours(self) -> dict[Colour, int]:
        """A colour's id is the table's; or its index, if all palettes agree; or its grey, if all are greys; or new."""
        ids, taken = dict(self._coloured.by_colour), set(self._coloured.by_id)
        new = sorted(colour for colour in self._colours if colour and colour not in ids)
        indexed = {(value, colour) for value, colour in self._tallies if colour and value is not None}
        if not self._is_listed:
            if len({value for value, _ in indexed}) == len({colour for _, colour in indexed}) == len(indexed) > 0:
                ids |= {colour: value for value, colour in indexed}
            elif all(len(set(colour)) == 1 for colour in new):
                ids |= {colour: colour[0] for colour in new}
        if BLACK in new and 0 not in ids.values() and (0 not in taken or self._classes.kinds[0] == Kind.VOID):
            ids.setdefault(BLACK, 0)
        taken |= {*ids.values(), *(value for value, colour in self._tallies if not colour and value is not None)}
        spare = (id_ for id_ in count(1) if id_ not in taken)
        return ids | {colour: next(spare) for colour in new if colour not in ids}


def _areas(values: np.ndarray, unlabelled: np.ndarray | None) -> dict[int, int]:
    """The pixels that have each value, or each colour's code. A few rows at a time, to spare memory."""
    areas: dict[int, int] = defaultdict(int)
    step = max(1, _AT_ONCE // values.shape[1])
    for rows in (slice(top, top + step) for top in range(0, len(values), step)):
        part = values[rows] @ np.array([1, 1 << 8, 1 << 16], np.int32) if values.ndim == 3 else values[rows]
        flat = part.ravel() if unlabelled is None else part[~unlabelled[rows]]
        starts = np.flatnonzero(np.r_[len(flat) > 0, flat[1:] != flat[:-1]])  # of the runs of one value
        found, which = np.unique(flat[starts], return_inverse=True)
        if values.ndim == 3 and max(len(found), len(areas)) > MAX_COLOURS:
            raise Unusable(Reason.UNKNOWN_CLASS, f"over {MAX_COLOURS:,} colours are too many for a mask")
        for value, area in zip(found.tolist(), np.bincount(which, np.diff(np.r_[starts, len(flat)])), strict=True):
            areas[value] += int(area)
    return areas

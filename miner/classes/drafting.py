"""`classes`: a table of the classes in a corpus, for the user to edit."""

import csv
import io
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from detecture.miner.imaging.legend import UnknownColour, colour_of_code, hex_colour
from detecture.miner.imaging.masks import decode_mask_pixels
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.sources import list_source
from detecture.miner.sources.corpus import Mask, clean_id
from detecture.miner.sources.folder.source import ClassMask
from detecture.miner.stages.recipe import load_recipe
from detecture.miner.support.progress import progress
from detecture.schemas import DetectureError
from detecture.schemas.files import write_file

from . import ClassInfo, ClassTable, Colour, Kind
from .files import FORMULA

MAX_COLOURS = 1000  # in a corpus: more are the mark of smoothed edges, or of photos taken for masks
BLACK = 0, 0, 0


@dataclass(frozen=True)
class DraftReport:
    out: Path
    masks: int  # that were read
    kinds: dict[str, int]  # classes of each
    unknown: list[str]  # the classes whose kind the user must give
    unreadable: int
    example: str | None  # the first mask that could not be read, and why


@dataclass
class _Tally:
    images: int = 0
    area: float = 0.0  # summed over images, each of area 1
    largest: tuple[float, str] = (0.0, "")  # its largest share of an image, and that image's id


def draft_classes(
    source: str = "folder", *, out: str | Path = "classes.csv", limit: int | None = None, **source_options: Any
) -> DraftReport:
    """Write a row for each class that a corpus lists or its masks hold. `source_options` are those of `mine`."""
    path = Path(out).expanduser()
    if limit is not None and limit < 1:
        raise DetectureError("--limit must be at least 1.")
    if source == "photos":
        raise DetectureError("The source photos has no classes.")
    _require_new(path)
    corpus = list_source(source, load_recipe(), **source_options)
    items = corpus.items[:limit]
    tallies: dict[int | Colour, _Tally] = defaultdict(_Tally)
    read, faults, last = 0, [], None
    with progress("Reading masks", len(items)) as advance:
        for item in items:
            advance(1)
            if item.problem or not item.mask:
                faults.append(str(item.problem or f"{item.id} has no mask"))
            elif item.mask != last:  # variants share one
                last = item.mask
                try:
                    _count(_shares(item.mask, corpus.classes), item.id, tallies)
                    read += 1
                except (Unusable, OSError) as error:
                    faults.append(clean_id(f"{item.mask.name}: {getattr(error, 'strerror', None) or error}"))
    if not read:
        raise DetectureError(f"No mask could be read. The first: {faults[0]}." if faults else "There are no masks.")

    rows = _rows(corpus.classes, tallies)
    _require_new(path)
    write_file(path, _as_csv(rows, read))
    kinds = {kind.name.lower(): sum(info.kind == kind for info, _ in rows) for kind in Kind}
    unknown = [_label(info) for info, _ in rows if info.kind == Kind.UNKNOWN]
    return DraftReport(path, read, kinds, unknown, len(faults), faults[0] if faults else None)


def _require_new(path: Path) -> None:
    if path.exists():
        raise DetectureError(f"{path} exists, and may hold your edits. Choose another --out, or remove it.")


def _shares(mask: Mask, classes: ClassTable) -> dict[int | Colour, float]:
    """The share of a mask that each id covers, or each colour that has no id yet."""
    try:
        ids = mask.read()
    except UnknownColour:
        if not isinstance(mask, ClassMask) or (pixels := decode_mask_pixels(mask.file.read())).ndim == 2:
            raise
        codes, areas = np.unique(pixels.reshape(-1, 3) @ np.array([1, 1 << 8, 1 << 16], np.int32), return_counts=True)
        if len(codes) > MAX_COLOURS:
            raise Unusable(Reason.UNKNOWN_CLASS, f"{len(codes):,} colours are too many for a mask") from None
        found = zip(map(colour_of_code, codes.tolist()), (areas / areas.sum()).tolist(), strict=True)
        return {classes.by_colour.get(colour, colour): share for colour, share in found}
    areas = np.bincount(ids.ravel())
    return {id_: areas.item(id_) / ids.size for id_ in areas.nonzero()[0].tolist()}


def _count(shares: dict[int | Colour, float], id_: str, tallies: dict[int | Colour, _Tally]) -> None:
    for key, share in shares.items():
        tally = tallies[key]
        tally.images, tally.area, tally.largest = tally.images + 1, tally.area + share, max(tally.largest, (share, id_))
    if len(tallies) > MAX_COLOURS and sum(isinstance(key, tuple) for key in tallies) > MAX_COLOURS:
        raise DetectureError(f"By {id_}, the masks have over {MAX_COLOURS:,} colours. Export them without smoothing.")


def _rows(classes: ClassTable, tallies: dict[int | Colour, _Tally]) -> list[tuple[ClassInfo, _Tally]]:
    """Every listed class and every value found. New colours get free ids: black 0, if it can."""
    ids = sorted(classes.by_id.keys() | {key for key in tallies if isinstance(key, int)})
    rows = {id_: (classes.by_id.get(id_, ClassInfo(id_, None, Kind.UNKNOWN)), tallies[id_]) for id_ in ids}
    spare = (id_ for id_ in count(1) if id_ not in rows)
    for colour in sorted(key for key in tallies if isinstance(key, tuple)):
        id_, tally = 0 if colour == BLACK and 0 not in classes.by_id else next(spare), tallies[colour]
        if id_ in rows:  # masks that are all black were read as grey
            plain = rows[id_][1]
            tally = _Tally(tally.images + plain.images, tally.area + plain.area, tally.largest)
        rows[id_] = ClassInfo(id_, None, Kind.UNKNOWN, colour), tally
    return [rows[id_] for id_ in sorted(rows)]


def _as_csv(rows: list[tuple[ClassInfo, _Tally]], masks: int) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["id", "name", "kind", "colour", "images", "percent of area", "example"])
    for info, tally in rows:
        kind = "" if info.kind == Kind.UNKNOWN else info.kind.name.lower()
        colour = hex_colour(info.colour) if info.colour else ""
        name, example = (f"'{one}" if FORMULA.match(one) else one for one in (info.name or "", tally.largest[1]))
        writer.writerow([info.id, name, kind, colour, tally.images, f"{100 * tally.area / masks:.2f}", example])
    return text.getvalue().encode("utf-8-sig")  # Excel takes a file without the mark for a legacy encoding


def _label(info: ClassInfo) -> str:
    return info.name or (hex_colour(info.colour) if info.colour else str(info.id))

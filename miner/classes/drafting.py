"""`classes`: a table of the classes in a corpus, for the user to edit."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from detecture.miner.imaging.legend import hex_colour
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.sources import list_source
from detecture.miner.sources.corpus import clean_id
from detecture.miner.stages.recipe import load_recipe
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import as_cell
from detecture.schemas import DetectureError
from detecture.schemas.errors import check_limit
from detecture.schemas.files import write_file

from . import ClassInfo, Kind
from .census import Census, Tally


@dataclass(frozen=True)
class DraftReport:
    out: Path
    masks: int  # that were read
    kinds: dict[str, int]  # classes of each
    unknown: list[str]  # the classes whose kind the user must give
    unreadable: int
    example: str | None  # the first mask that could not be read, and why


def draft_classes(
    source: str = "folder", *, out: str | Path = "classes.csv", limit: int | None = None, **source_options: Any
) -> DraftReport:
    """Write a row for each class that a corpus lists or its masks hold. `source_options` are those of `mine`."""
    path = Path(out).expanduser()
    check_limit(limit)
    if source == "photos":
        raise DetectureError("The source photos has no classes.")
    _require_new(path)
    corpus = list_source(source, load_recipe(), **source_options)
    say(corpus.summary())
    items, census = corpus.items[:limit], Census(corpus.classes)
    read, faults, last = 0, [], None
    with progress("Reading masks", len(items)) as advance:
        for item in items:
            advance(1)
            if item.problem or not item.mask:
                faults.append(str(item.problem or f"{item.id} has no mask"))
            elif item.mask != last:  # variants share one
                last = item.mask
                try:
                    census.add(item.mask, item.id)
                    read += 1
                except (Unusable, OSError) as error:
                    faults.append(clean_id(f"{item.mask.name}: {getattr(error, 'strerror', None) or error}"))
    if not read:
        raise DetectureError(f"No mask could be read. The first: {faults[0]}." if faults else "There are no masks.")

    rows = census.rows()
    _require_new(path)
    write_file(path, _as_csv(rows, read))
    kinds = {kind.name.lower(): sum(info.kind == kind for info, _ in rows) for kind in Kind}
    unknown = [_label(info) for info, _ in rows if info.kind == Kind.UNKNOWN]
    return DraftReport(path, read, kinds, unknown, len(faults), faults[0] if faults else None)


def _require_new(path: Path) -> None:
    if path.exists():
        raise DetectureError(f"{path} exists, and may hold your edits. Choose another --out, or remove it.")


def _as_csv(rows: list[tuple[ClassInfo, Tally]], masks: int) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["id", "name", "kind", "colour", "images", "percent of area", "example"])
    for info, tally in rows:
        kind = "" if info.kind == Kind.UNKNOWN else info.kind.name.lower()
        colour = hex_colour(info.colour) if info.colour else ""
        name, example = as_cell(info.name or ""), as_cell(tally.largest[1])
        writer.writerow([info.id, name, kind, colour, tally.images, f"{100 * tally.area / masks:.2f}", example])
    return text.getvalue().encode("utf-8-sig")  # Excel takes a file without the mark for a legacy encoding


def _label(info: ClassInfo) -> str:
    return info.name or (hex_colour(info.colour) if info.colour else str(info.id))

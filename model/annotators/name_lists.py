"""A user's own names for the `vocabulary` annotator."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from detecture.miner.classes.files import parse_classes
from detecture.miner.kinds import name_key, plain_name
from detecture.schemas import DetectureError

MOST_NAMES, MOST_WORDS, MOST_CHARACTERS = 1000, 6, 60
MOST_BYTES = 1 << 20
_HEADINGS = {"name", "names", "class", "classes", "class name", "label", "labels"}


def read_names(path: str | Path) -> list[str]:
    """From a file with a name on each line, or from a table of classes."""
    with Path(path).expanduser().open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise DetectureError(f"{path} is over {MOST_BYTES >> 20} MB, the limit for a list of names.")
    try:
        lines = [line for line in data.decode("utf-8-sig").splitlines() if not line.lstrip().startswith("#")]
        rows = [cells for cells in map(_cells, lines) if cells]
    except (UnicodeDecodeError, csv.Error):
        raise DetectureError(
            f"{path} is not a list in UTF-8. Save it again as plain text with that encoding."
        ) from None
    if Path(path).suffix.lower() == ".json" or any(len(row) > 1 and _HEADINGS & {*map(name_key, row)} for row in rows):
        classes = parse_classes(data, str(path))
        return checked_names([plain_name(one.name) for one in classes if one.name and one.kind.name != "VOID"], path)
    if several := next((row for row in rows if len(row) > 1), None):
        raise DetectureError(f"{path} has several names on a line: {', '.join(several)[:60]}. Give each its own line.")
    return checked_names([name for [name] in rows if name_key(name) not in _HEADINGS], path)


def checked_names(names: Iterable[str], origin: str | Path = "The list of names") -> list[str]:
    """Each name once, on one line, and without commas, which part a description."""
    unique: dict[str, str] = {}
    for given in names:
        name = " ".join(given.replace(",", " ").replace("_", " ").split()).strip(".")
        if not name.isprintable() or not any(character.isalpha() for character in name):
            raise DetectureError(f"{origin} has {given[:40]!r}, which is not a name. Remove it.")
        if len(name.split()) > MOST_WORDS or len(name) > MOST_CHARACTERS:
            limits = f"{MOST_WORDS} words or {MOST_CHARACTERS} characters"
            raise DetectureError(f"{origin} has a name of over {limits}: {name[:40]}... Shorten it.")
        unique.setdefault(name_key(name), name)
    if not 0 < len(unique) <= MOST_NAMES:
        raise DetectureError(f"{origin} has {len(unique):,} names. Give from 1 to {MOST_NAMES:,}.")
    return list(unique.values())


def _cells(line: str) -> list[str]:
    """Less any bullet or number before it, and the quotes and empty cells that a spreadsheet adds."""
    line = re.sub(r"^\s*([-*•]|\d+[.):])\s+", "", line)
    cells = next(csv.reader([re.sub(r"[;\t|]", ",", line)], skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]

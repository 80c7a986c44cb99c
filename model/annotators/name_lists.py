"""A user's own names for the `vocabulary` annotator."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from detecture.miner.classes import Kind
from detecture.miner.classes.files import parse_classes
from detecture.miner.kinds import name_key, plain_name
from detecture.schemas import DetectureError

MOST_NAMES, MOST_WORDS, MOST_CHARACTERS = 1000, 6, 60
MOST_BYTES = 1 << 20
_HEADINGS = {"name", "names", "class", "classes", "class name", "class names"}  # what stands above one is a title


def read_names(path: str | Path) -> list[str]:
    """From a file with a name on each line, or from a table of classes."""
    with Path(path).expanduser().open("rb") as file:
        data = file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise DetectureError(f"{path} is over {MOST_BYTES >> 20} MB, the limit for a list of names.")
    try:
        rows = _rows(data.decode("utf-8-sig"))
    except UnicodeDecodeError, csv.Error:
        raise DetectureError(f"{path} is not a list in UTF-8. Save it again as plain text in that encoding.") from None
    top = next((at for at, row in enumerate(rows) if {*map(name_key, row)} & _HEADINGS), None)
    headings = [] if top is None else list(map(name_key, rows[top]))
    if Path(path).suffix.lower() == ".json" or {"id", "kind"} & {*headings}:
        classes = parse_classes(data, str(path))
        return checked_names([plain_name(one.name) for one in classes if one.name and one.kind != Kind.VOID], path)
    if top is not None:
        column = next(at for at, heading in enumerate(headings) if heading in _HEADINGS)
        rows = [row[column : column + 1] for row in rows[top + 1 :] if row != rows[top]]
    lines = [[cell for cell in row if cell] for row in rows]
    if several := next((line for line in lines if len(line) > 1), None):
        raise DetectureError(f"{path} has several names on a line: {', '.join(several)[:60]}. Give each its own line.")
    return checked_names([name for line in lines for name in line], path)


def checked_names(names: Iterable[str], origin: str | Path = "The list of names") -> list[str]:
    """Each name once, on one line, and without commas, which part a description."""
    unique: dict[str, str] = {}
    for given in names:
        name = " ".join(unicodedata.normalize("NFC", given).replace(",", " ").replace("_", " ").split()).strip(".")
        if not name.isprintable() or not any(character.isalpha() for character in name):
            raise DetectureError(f"{origin} has {given[:40]!r}, which is not a name. Remove it.")
        if len(name.split()) > MOST_WORDS or len(name) > MOST_CHARACTERS:
            limits = f"{MOST_WORDS} words or {MOST_CHARACTERS} characters"
            raise DetectureError(f"{origin} has a name of over {limits}: {name[:40]}... Shorten it.")
        unique.setdefault(name_key(name), name)
    if not 0 < len(unique) <= MOST_NAMES:
        raise DetectureError(f"{origin} has {len(unique):,} names. Give from 1 to {MOST_NAMES:,}.")
    return list(unique.values())


def _rows(text: str) -> list[list[str]]:
    """The cells of each line, less comments, and any bullet or number in front."""
    text = re.sub(r"(?m)^[ \t]*(#.*|([-*•]|\d+[.):])[ \t]+)", "", "\n".join(text.splitlines()))
    reader = csv.reader(io.StringIO(re.sub(r"[;\t|]", ",", text)), skipinitialspace=True, strict=True)
    return [[cell.strip() for cell in row] for row in reader]

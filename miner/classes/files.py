"""Files that list classes: a table of id, name and kind, and the lists that labelling tools write."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import PurePath

from detecture.miner.kinds import kind_of, name_key
from detecture.miner.support.text import FORMULA
from detecture.schemas import DetectureError

from . import MAX_CLASS_ID, ClassInfo, Colour, Kind
from .lists import ClassRow, document_rows, text_rows

MAX_BYTES = 16 << 20
_KINDS = {kind.name.lower(): kind for kind in Kind}
_HEADINGS = {
    heading: column
    for column, headings in {
        "id": ("id", "class id", "label id", "category id", "idx", "index", "value", "pixel value"),
        "name": ("name", "class name", "label name", "class", "label"),
        "kind": ("kind",),
        "colour": ("colour", "color", "rgb"),
        "r": ("r", "red"),
        "g": ("g", "green"),
        "b": ("b", "blue"),
    }.items()
    for heading in headings
}


def parse_classes(data: bytes, file: str) -> list[ClassInfo]:
    """The classes that a file lists. One with no stated kind gets its kind by name, or stays unknown."""
    suffix = PurePath(file).suffix.lower()
    if len(data) > MAX_BYTES:
        raise DetectureError(f"{file} is over {MAX_BYTES >> 20} MB, the limit for a table of classes.")
    try:
        text = data.decode("utf-8-sig")
        if suffix in (".json", ".yaml", ".yml"):
            return _classes(document_rows(json.loads(text) if suffix == ".json" else _load_yaml(text)))
        rows = _table_rows(text)
        if rows is None and suffix in (".txt", ".names", ""):
            rows = text_rows(text)
        if rows is None:
            raise ValueError("no row holds the headings id, name and kind. Add them above the classes")
        return _classes(rows)
    except UnicodeDecodeError:
        raise DetectureError(f"{file} is not UTF-8 text. Save it again as CSV with the UTF-8 encoding.") from None
    except json.JSONDecodeError as error:
        raise DetectureError(f"{file} is not valid JSON: {error}.") from None
    except (ValueError, RecursionError, OverflowError, csv.Error) as error:
        raise DetectureError(f"{file}: {error}.") from None


def _load_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)  # every value stays text, so a class may be called no or on
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML ({' '.join(str(error).split())})") from None


def _table_rows(text: str) -> list[ClassRow] | None:
    """The rows below the first line that reads as headings, with any of the usual separators."""
    lines = io.StringIO(text, newline=None).readlines()
    for top, line in enumerate(lines[:50]):
        for separator in ",;\t|":
            headings = [name_key(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            columns = _columns(headings).keys()
            if columns > {"name"} or columns >= {"id", "kind"}:
                return list(_rows_below(lines, top, separator, headings))
    return None


def _columns(headings: list[str]) -> dict[str, int]:
    """Where each column is. Of two headings for one column, the one that `_HEADINGS` has first counts."""
    return {column: headings.index(one) for one, column in reversed(_HEADINGS.items()) if one in headings}


def _rows_below(lines: list[str], top: int, separator: str, headings: list[str]) -> Iterator[ClassRow]:
    columns = _columns(headings)
    if twice := [heading for heading in _HEADINGS if headings.count(heading) > 1]:
        raise ValueError(f"two columns are headed {twice[0]}. Rename one")
    if not columns.keys() & {"id", "colour", "r"}:
        raise ValueError("it has no column headed id. Add one, with each class's value in the masks")
    reader = csv.reader(lines[top + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    rows = (cells for cells in ([cell.strip() for cell in row] for row in reader) if any(cells))
    for number, cells in enumerate(cells for cells in rows if not _is_remark(cells, headings, columns)):
        place = f"line {top + 1 + reader.line_num}"
        if any(cells[len(headings) :]):
            raise ValueError(f"{place} has more cells than there are headings. Quote any that holds '{separator}'")
        found = {column: cells[at] if at < len(cells) else "" for column, at in columns.items()}
        for at, cell in enumerate(cells):
            if cell.lower() in ("texture", "object", "ambiguous") and "kind" not in found and at != columns["name"]:
                raise ValueError(f"the column headed '{headings[at]}' holds kinds. Head it kind")
        name = found.get("name", "")
        name = name[1:] if name.startswith("'") and FORMULA.match(name) else name
        colour = found.get("colour") or " ".join(found.get(channel, "") for channel in "rgb").strip()
        yield ClassRow(place, found.get("id", str(number)), name, found.get("kind", ""), colour)


def _is_remark(cells: list[str], headings: list[str], columns: dict[str, int]) -> bool:
    """A comment, or the headings again."""
    return (cells[0].startswith("#") and columns.get("colour") != 0) or list(map(name_key, cells)) == headings


def _classes(rows: list[ClassRow]) -> list[ClassInfo]:
    by_id: dict[int, ClassInfo] = {}
    by_colour: dict[Colour, int] = {}
    for row in rows:
        if re.fullmatch(r"-\d+(\.0+)?|nan", row.id.lower()) and row.kind.lower() in ("", "void"):
            continue  # masks' negative values are void anyway
        try:
            name = " ".join(row.name.encode(errors="replace").decode().split())
            info = ClassInfo(_id(row.id), name or None, _kind(row.kind, name), _colour(row.colour))
            if by_id.setdefault(info.id, info) != info:
                raise ValueError(f"the id {info.id} is listed twice. Keep one")
            if info.colour and by_colour.setdefault(info.colour, info.id) != info.id:
                raise ValueError(f"class {by_colour[info.colour]} has the colour {row.colour} too. Give each its own")
        except ValueError as error:
            raise ValueError(f"{row.place}: {error}") from None
    if not by_id:
        raise ValueError("it lists no classes")
    return list(by_id.values())


def _id(text: str) -> int:
    match = re.fullmatch(r"\+?(\d{1,9})(?:[.,]00?)?", text.strip())  # 1.000 may be one or a thousand
    if not match or int(match[1]) > MAX_CLASS_ID:
        raise ValueError(f"the id '{text[:40]}' is not a whole number from 0 to {MAX_CLASS_ID}")
    return int(match[1])


def _kind(text: str, name: str) -> Kind:
    if text and text.lower() not in _KINDS:
        raise ValueError(f"the kind '{text[:40]}' is not texture, object, ambiguous or void")
    return _KINDS[text.lower()] if text else kind_of(name)


def _colour(text: str) -> Colour | None:
    if not text:
        return None
    if match := re.fullmatch(r"#([0-9a-f]{6})", text.lower()):
        red, green, blue = bytes.fromhex(match[1])
    elif match := re.fullmatch(r"[(\[]?(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})[)\]]?", text):
        red, green, blue = map(int, match.groups())
    if not match or max(red, green, blue) > 255:
        raise ValueError(f"the colour '{text[:40]}' is neither like #ff8000 nor like 255 128 0")
    return red, green, blue

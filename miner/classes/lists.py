"""The lists of classes that corpora and labelling tools come with: lines of text, JSON and YAML."""

import re
from collections import Counter
from typing import Any, NamedTuple

_RGB = r"\d+[\s,]+\d+[\s,]+\d+"
_LINES = (
    re.compile(r"(?P<name>[^:]+):(?P<colour>\d+ ?, ?\d+ ?, ?\d+|)(?::[^:]*){2}"),  # CVAT's labelmap.txt
    re.compile(rf"(?P<id>-?\d+)[\s:,]+(?P<colour>{_RGB})[\s,]+(?P<name>[^\d\s,].*)"),
    re.compile(r"(?P<colour>\d+\s+\d+\s+\d+)\s+(?P<name>\S.*)"),  # label_colors.txt
    re.compile(
        rf"(?P<id>-?\d+)[\s:,]+(?P<name>\S.*?)[\s:,]+(?P<colour>[(\[]?{_RGB}[)\]]?|#[0-9a-fA-F]{{6}})"
    ),  # RUGD's
    re.compile(rf"(?P<name>[^\d\s-].*?)[\s:,]+(?P<colour>[(\[]?{_RGB}[)\]]?|#[0-9a-fA-F]{{6}})"),
    re.compile(r"(?P<id>-?\d+)(?:\s?:\s*|\s+)(?P<name>[^\s;][^\t;]*)"),  # a numbered list
    re.compile(r"(?P<name>(?!\d+\s*[,:\s])[^\t;:]+)"),  # LabelMe's class_names.txt
)
_HOLDERS = "id2label", "categories", "labels", "classes", "names"  # the keys under which a document has its list


class ClassRow(NamedTuple):
    place: str  # for messages
    id: str
    name: str
    kind: str = ""
    colour: str = ""


def text_rows(text: str) -> list[ClassRow]:
    """A class on each line. Where the lines have no numbers, ids count from 0, after LabelMe's `__ignore__`."""
    lines = [(number, line.strip()) for number, line in enumerate(text.rstrip().splitlines(), 1)]
    lines = [(number, line) for number, line in lines if not line.startswith("#")]
    filled = [(number, line) for number, line in lines if line]
    form = next((form for form in _LINES if any(form.fullmatch(line) for _, line in filled[:3])), _LINES[-1])
    if form is _LINES[-1] and len(filled) < len(lines):
        blank = next(number for number, line in lines if not line)
        raise ValueError(f"line {blank} is empty, which leaves the ids of the names below it in doubt. Remove it")
    rows = []
    for id_, (number, line) in enumerate(filled, -1 if filled and filled[0][1] == "__ignore__" else 0):
        if not (match := form.fullmatch(line)):
            raise ValueError(f"line {number} ({line[:40]}) is not a class like sky, 3: sky or sky:0,128,255::")
        fields = {"id": str(id_ if id_ >= 0 else 255)} | match.groupdict()
        if form is _LINES[-1] and ((line == "_background_" and id_) or (line == "background" and id_ == 1)):
            raise ValueError(
                f"{line}, on line {number}, would get the id {id_}. Remove the lines above it, or number all"
            )
        rows.append(ClassRow(f"line {number}", **fields))
    return rows


def document_rows(document: Any) -> list[ClassRow]:
    """Names or records, in a list or by id, with any list of colours beside them; or colours by name."""
    fields = document if isinstance(document, dict) else {}
    holders = (fields[key] for key in _HOLDERS if isinstance(fields.get(key), dict | list) and fields[key])
    listed = next(holders, document)
    if not isinstance(listed, dict | list):
        raise ValueError("it holds no list of classes")
    if isinstance(listed, dict) and listed and all(map(_is_colour, listed.values())):
        return _of_colours({name: _colour(colour) for name, colour in listed.items()})
    rows = [_row(*entry) for entry in (listed.items() if isinstance(listed, dict) else enumerate(listed))]
    if isinstance(listed, list) and all(isinstance(entry, dict) and "title" in entry for entry in listed):
        return _of_colours({row.name: row.colour for row in rows})  # Supervisely's ids are its server's
    beside = (fields.get(key) for key in ("srgb_colormap", "colormap", "palette", "colors"))
    if colours := next((one for one in beside if isinstance(one, list) and all(map(_is_colour, one))), None):
        numbers = [number for colour in colours if isinstance(colour, list) for number in colour]
        scale = 255 if all(isinstance(number, int | float) and number <= 1 for number in numbers) else 1
        rows[: len(colours)] = [
            row._replace(colour=_colour(one, scale)) for row, one in zip(rows, colours, strict=False)
        ]
    # Mapillary shows several classes in one colour. Such a colour tells nothing.
    counts = Counter(row.colour for row in rows)
    return [row if counts[row.colour] == 1 else row._replace(colour="") for row in rows]


def _row(key: object, entry: Any) -> ClassRow:
    fields = {str(name).lower(): value for name, value in entry.items()} if isinstance(entry, dict) else {"name": entry}
    name = fields.get("readable") or fields.get("name", fields.get("title"))
    if not isinstance(name, str):
        raise ValueError(f'entry {key} has no name. Map ids to names, as in {{"0": "sky"}}')
    colour = fields.get("color") or fields.get("colour") or ""
    id_, kind = (_text(value) for value in (fields.get("id", key), fields.get("kind") or ""))
    return ClassRow(f"entry {key}", id_, name, kind, _colour(colour) if _is_colour(colour) else _text(colour))


def _of_colours(colours: dict[str, str]) -> list[ClassRow]:
    """Where all are greys, as in Supervisely's masks, each is its class's id. Black is what nobody labelled."""
    greys = [re.fullmatch(r"(\d+) \1 \1", colour) for colour in colours.values()]
    ids = [grey[1] for grey in greys if grey] if all(greys) else map(str, range(1, len(colours) + 1))
    rows = [ClassRow(f"entry {name}", id_, name, "", colours[name]) for id_, name in zip(ids, colours, strict=True)]
    has_black = {"0 0 0", "#000000"} & set(colours.values())
    return rows if has_black else [ClassRow("black", "0", "unlabeled", "", "0 0 0"), *rows]


def _is_colour(value: Any) -> bool:
    return (isinstance(value, list) and len(value) in (3, 4)) or (isinstance(value, str) and value.startswith("#"))


def _colour(value: str | list[Any], scale: int = 1) -> str:
    if isinstance(value, str):
        return value.strip()
    return " ".join(f"{one * scale:.0f}" if isinstance(one, int | float) else _text(one) for one in value[:3])


def _text(value: Any) -> str:
    """A list is not spelled out: YAML's aliases can make a small file a vast one."""
    return type(value).__name__ if isinstance(value, list | dict) else str(value).strip()

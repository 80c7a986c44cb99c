"""Filling in a template, so that users' and models' words stay words."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2

# All controls but the tab and the line feed, the marks that reorder text, and halves of characters.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def render(template: str, /, **values: Any) -> str:
    """Every value is escaped as Markdown, unless the template says `safe`."""
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.finalize = lambda value: value if hasattr(value, "__html__") else as_markdown_text(str(value))
    environment.filters["json"] = json.dumps
    source = Path(__file__).with_name(template).read_text("utf-8")
    return without_controls(environment.from_string(source).render(values))


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def as_markdown_text(text: str) -> str:
    """Text that a Markdown renderer shows as it is, on one line: no tag, link, emphasis or table cell comes of it."""
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    special = r"[\\`*\[\]|~$<>&#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    line = without_controls(" ".join(text.split()))
    return re.sub(special, lambda found: entities.get(found[0], f"\\{found[0]}"), line)

"""The dataset card's template, filled in."""

import json
import re
from pathlib import Path
from typing import Any

import jinja2
import yaml

from .terms import TERMS


def render_card(title: str, info: dict[str, Any], checksum: str, **facts: Any) -> str:
    """`info` is an export's `detecture.json`. Every value is escaped as Markdown, unless the template says `safe`."""
    terms = [TERMS[key] for key in dict.fromkeys(run["terms"] for run in info["runs"])]
    data_files = [{"split": split, "path": f"data/{split}-*.parquet"} for split in info["splits"]]
    header = {
        "pretty_name": title,
        "license": terms[0].licence if len(terms) == 1 else "other",
        "task_categories": ["image-segmentation"],
        "language": ["en"],
        "tags": ["texture", "detecture"],
        # `datasets` keys its cache on this entry, not on the files, and would go on serving an earlier export.
        "configs": [{"config_name": "default", "description": f"Checksum {checksum}", "data_files": data_files}],
    }
    recipes = {json.dumps(run["recipe"]): run["recipe"] for run in info["runs"]}.values()
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.finalize = lambda value: value if hasattr(value, "__html__") else as_markdown_text(str(value))
    environment.filters["json"] = json.dumps
    template = environment.from_string(Path(__file__).with_name("dataset.md.jinja").read_text("utf-8"))
    front_matter = yaml.safe_dump(header, sort_keys=False)
    return template.render(front_matter=front_matter, title=title, info=info, terms=terms, recipes=recipes, **facts)


def as_markdown_text(text: str) -> str:
    """Text that a Markdown renderer shows as it is, on one line: no tag, link, emphasis or table cell comes of it."""
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    special = r"[\\`*\[\]|~$<>&#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
    return re.sub(special, lambda found: entities.get(found[0], f"\\{found[0]}"), " ".join(text.split()))

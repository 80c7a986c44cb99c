"""The dataset card's template, filled in."""

import json
from collections.abc import Sequence
from typing import Any

import yaml

from .terms import Terms
from .text import render


def render_card(
    title: str, info: dict[str, Any], checksum: str, terms: Sequence[Terms], licence: str, **facts: Any
) -> str:
    """`info` is an export's `detecture.json`, and `licence` the Hub's tag."""
    data_files = [{"split": split, "path": f"data/{split}-*.parquet"} for split in info["splits"]]
    header = {
        "pretty_name": title,
        "license": licence,
        "task_categories": ["image-segmentation"],
        "language": ["en"],
        "tags": ["texture", "detecture"],
        # `datasets` keys its cache on this entry, not on the files, and would go on serving an earlier export.
        "configs": [{"config_name": "default", "description": f"Checksum {checksum}", "data_files": data_files}],
    }
    recipes = {json.dumps(run["recipe"]): run["recipe"] for run in info["runs"]}.values()
    front_matter = yaml.safe_dump(header, sort_keys=False)
    return render(
        "dataset.md.jinja", front_matter=front_matter, title=title, info=info, terms=terms, recipes=recipes, **facts
    )

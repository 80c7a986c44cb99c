"""The model card's template, filled in."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import jinja2

from .card import as_markdown_text
from .terms import TERMS


def render_model_card(info: dict[str, Any], size: int, figures: Mapping[str, float]) -> str:
    """`info` is a checkpoint's `checkpoint.json`, and `size` the number of its values."""
    names = filter(None, map(info["architecture"].get, ("vlm", "sam", "dino")))
    models = [PurePath(name).name if PurePath(name).is_absolute() else name for name in names]
    terms = dict.fromkeys(TERMS.get(source["terms"], TERMS["own"]) for source in info["sources"])
    template = jinja2.Template(
        Path(__file__).with_name("model.md.jinja").read_text("utf-8"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: value if hasattr(value, "__html__") else as_markdown_text(str(value)),
    )
    return template.render(info=info, size=size, figures=figures, models=models, terms=terms)

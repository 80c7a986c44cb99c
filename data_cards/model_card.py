"""The model cards' templates, filled in."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from .terms import TERMS
from .text import render


def render_model_card(info: dict[str, Any], size: int, figures: Mapping[str, float]) -> str:
    """`info` is a checkpoint's `checkpoint.json`, and `size` the number of its values."""
    names = filter(None, map(info["architecture"].get, ("vlm", "sam", "dino", "text")))
    models = [PurePath(name).name if PurePath(name).is_absolute() else name for name in names]
    terms = dict.fromkeys(TERMS.get(source["terms"], TERMS["own"]) for source in info["sources"])
    return render("model.md.jinja", info=info, size=size, figures=figures, models=models, terms=terms)


def render_classes_card(info: dict[str, Any]) -> str:
    """`info` is the `learning.json` of a checkpoint that `learn` wrote."""
    terms = dict.fromkeys(TERMS.get(key, TERMS["own"]) for key in info["terms"])
    return render("classes.md.jinja", info=info, terms=terms)

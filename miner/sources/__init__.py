"""Sources. Each is a module with `open_corpus(...) -> Corpus`, whose keyword arguments are its options."""

import importlib
import inspect
from typing import Any

from detecture.schemas import DetectureError

from ..recipe import Recipe
from .corpus import Corpus

SOURCES = ("ade20k", "demo")


def open_source(source: str, recipe: Recipe, **options: Any) -> Corpus:
    """Open a source with the options that are not None. It gets the recipe too, if it has such an argument."""
    if source not in SOURCES:
        raise DetectureError(f"There is no source called {source}. Choose one of {', '.join(SOURCES)}.")
    open_corpus = importlib.import_module(f"{__name__}.{source.replace('-', '_')}").open_corpus
    parameters = inspect.signature(open_corpus).parameters
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - parameters.keys():
        raise DetectureError(f"The source {source} takes no --{name.replace('_', '-')}.")
    for name, parameter in parameters.items():
        if name == "recipe":
            given[name] = recipe
        elif parameter.default is parameter.empty and name not in given:
            raise DetectureError(f"The source {source} needs --{name.replace('_', '-')}.")
    return open_corpus(**given)

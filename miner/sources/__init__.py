"""Sources. Each is a module with `open_corpus(...) -> Corpus`, whose keyword arguments are its options."""

import importlib
import inspect
from contextlib import suppress
from dataclasses import replace
from typing import Any

from detecture.miner.classes import Kind
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.imaging.sets import spread
from detecture.miner.stages.recipe import Recipe
from detecture.miner.support.progress import say
from detecture.schemas import DetectureError

from .corpus import Corpus
from .deep_photos import with_shared_levels
from .origins import likely_terms

SOURCES = ("ade20k", "ade20k-full", "textured-ade20k", "coco", "folder", "hf", "photos", "demo")
_PEEKED = 50  # masks


def open_source(source: str, recipe: Recipe, **options: Any) -> Corpus:
    """A corpus to mine. Classes that stand in the way of that are named first."""
    corpus = list_source(source, recipe, **options)
    say(corpus.summary())
    classes = [info for info in corpus.classes.by_id.values() if info.kind != Kind.VOID]
    mend = (
        f"Draft a table with `detecture-miner classes {source}` and these options, edit it, and pass it as --classes."
    )
    if not classes and (problem := next((item.problem for item in corpus.items if item.problem), None)):
        mend += f" Mend this first: {problem}."
    if not classes:
        raise DetectureError(f"{corpus.root or source} has no list of classes. {mend}")
    _refuse_shifted_ids(corpus)
    if unknown := [info.name or str(info.id) for info in classes if info.kind == Kind.UNKNOWN]:
        more = f" and {len(unknown) - 20} more" if len(unknown) > 20 else ""
        say(f"No kind is known for {', '.join(unknown[:20])}{more}. An image with such a class is not scored. {mend}")
    elif all(info.kind != Kind.TEXTURE for info in classes):
        say(f"No class is a texture, so no image can be accepted. {mend}")
    return with_shared_levels(corpus)


def list_source(source: str, recipe: Recipe, **options: Any) -> Corpus:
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
    corpus = open_corpus(**given)
    return replace(corpus, terms=likely_terms([item.id for item in corpus.items], corpus.terms)[0])


def _refuse_shifted_ids(corpus: Corpus) -> None:
    """A list that counts from 0 beside masks that count from 1 would give every class its neighbour's name."""
    ids = [id_ for id_, info in corpus.classes.by_id.items() if info.kind != Kind.VOID]
    beyond = len(ids)
    if corpus.labelled_by != "corpus" or ids != list(range(beyond)) or beyond in corpus.classes.by_id:
        return
    for mask in (item.mask for item in spread(corpus.items, _PEEKED) if item.mask):
        with suppress(Unusable, OSError):
            if (mask.read() == beyond).any():
                raise DetectureError(
                    f"The classes run from 0 to {beyond - 1}, but {mask.name} holds {beyond}. If the masks count "
                    f"from 1, start the list with background. Otherwise list {beyond} too, or give --void {beyond}."
                )

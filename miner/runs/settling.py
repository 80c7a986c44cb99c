"""Settling what `mine` is to do. What its command leaves out is as an existing run has it."""

from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from detecture.miner.sources import open_source
from detecture.miner.sources.corpus import Corpus, clean_id
from detecture.miner.stages.recipe import BUILT_IN, Recipe, load_recipe
from detecture.schemas import DetectureError
from detecture.schemas.run import RUNS
from detecture.schemas.run_files import RunState

from .commands import remembered
from .writer import stored_state


class MiningJob(NamedTuple):
    folder: Path
    corpus: Corpus
    recipe: Recipe
    state: RunState  # as the run should have it


def settle(
    source: str,
    options: dict[str, Any],
    out: str | Path | None,
    recipe: str | Path | None,
    threshold: float | None,
    settings: dict[str, Any],
) -> MiningJob:
    """`options` are the source's, and `settings` the others that shape the rows."""
    options = {name: value for name, value in options.items() if value is not None}
    folder = Path(out).expanduser() if out else None
    earlier = stored_state(folder) if folder else None
    if earlier and earlier.source == source and not remembered(options):
        options = earlier.source_options | options
    rules = _recipe(source, recipe, threshold, earlier)
    corpus = open_source(source, rules, **options)
    if folder is None:  # its name has the split, which only the source knows
        folder, kinds = RUNS / f"{source}-{corpus.split}", rules.class_kinds
        rules = _recipe(source, recipe, threshold, stored_state(folder))
        corpus = corpus if rules.class_kinds == kinds else open_source(source, rules, **options)
    if not corpus.items:
        raise DetectureError(f"{corpus.root} holds no images for the source {source}. Check --root.")
    return MiningJob(folder, corpus, rules, _state(source, corpus, rules, settings, options))


def _recipe(source: str, named: str | Path | None, threshold: float | None, earlier: RunState | None) -> Recipe:
    if earlier and threshold is None and (named is None or str(named).lower() in BUILT_IN):  # a file states its own
        threshold = earlier.recipe["accept"]["threshold"]
    rules = load_recipe(named or ("photos" if source == "photos" else "clean"), threshold)
    if earlier and named is None:
        accept = earlier.recipe["accept"] | {"threshold": rules.accept.threshold}
        return Recipe.model_validate(earlier.recipe | {"accept": accept})
    return rules


def _state(source: str, corpus: Corpus, recipe: Recipe, settings: dict[str, Any], options: dict[str, Any]) -> RunState:
    return RunState(
        tool_version=version("detecture"),
        source=source,
        split=corpus.split,
        root=clean_id(str(corpus.root)) if corpus.root else None,
        public=corpus.public,
        terms=corpus.terms,
        labelled_by=corpus.labelled_by,
        recipe=recipe.model_dump(mode="json"),
        settings=settings | {"classes": corpus.classes.digest()} | corpus.settings,
        annotator="none",
        source_options=remembered(options),
    )

"""`mine`: the paper's four stages, from a source to a run."""

import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from detecture.schemas import DetectureError, Run
from detecture.schemas.run import RUNS
from detecture.schemas.run_files import RunState

from .annotators.base import Annotator
from .annotators.choice import AnnotatorRequest
from .annotators.claude.options import ClaudeOptions
from .runs.commands import remembered
from .runs.corpus_maker import CorpusMaker
from .runs.engines import Engine, choose_engine
from .runs.report import MineReport, report_of
from .runs.verification import Verifier, verify_run
from .runs.writer import claim_run, stored_state, write_shards
from .sources import open_source
from .sources.corpus import Corpus, clean_id
from .stages.describing import AnnotateReport, describe_run
from .stages.features import measure_features
from .stages.recipe import BUILT_IN, Recipe, load_recipe
from .stages.regions import find_regions
from .stages.scoring import Scored, score_scene


def _four_stages(
    corpus: Corpus, recipe: Recipe, run: Run, wanted: RunState, engine: Engine, request: AnnotatorRequest
) -> tuple[int, AnnotateReport | None]:
    """The first three stages see one mask at a time, in the workers. The fourth sees the scenes that they accept."""
    classes = corpus.classes

    def judge(mask: np.ndarray) -> Scored:
        regions = find_regions(mask, classes, recipe)  # 1
        features = measure_features(regions, recipe)  # 2
        return score_scene(regions, features, recipe)  # 3

    maker = CorpusMaker.of(corpus, judge, recipe.accept, run.score_only)
    mined = write_shards(run, wanted, corpus.items, maker, engine, "Mining")
    return mined, describe_run(run, request)  # 4


def mine(
    source: str,
    *,
    root: str | Path | None = None,
    split: str | None = None,
    out: str | Path | None = None,
    recipe: str | Path | None = None,
    threshold: float | None = None,
    annotator: str | Annotator = "auto",
    claude: ClaudeOptions | None = None,
    model: str | None = None,
    device: str | None = None,
    names: str | Path | None = None,
    verifier: Verifier | None = None,
    score_only: bool = False,
    limit: int | None = None,
    workers: int | None = None,
    engine: str = "local",
    ray_address: str | None = None,
    **source_options: Any,
) -> MineReport:
    """Mine a source into a run, by default `runs/<source>-<split>`, or bring the run that is there up to date.

    `source_options` are the keyword arguments of the source's `open_corpus`, such as `classes`. An existing run
    keeps its recipe and its threshold unless they are given, and its threshold may change.
    """
    started, request = (
        time.monotonic(),
        AnnotatorRequest("none" if score_only else annotator, claude, model, device, names),
    )
    request.require_ready()
    if limit is not None and limit < 1:
        raise DetectureError("--limit must be at least 1.")
    if score_only and verifier:
        raise DetectureError("--verify measures samples, and --score-only writes none. Leave out one of them.")
    given = {
        name: value for name, value in {"root": root, "split": split, **source_options}.items() if value is not None
    }
    folder, corpus, rules, given = _open(source, given, out, recipe, threshold)
    if not corpus.parallel and (engine != "local" or (workers or 1) > 1):
        raise DetectureError(f"The source {source} runs its model in this process. Leave out --engine and --workers.")
    where = choose_engine(engine, workers if corpus.parallel else 1, ray_address)
    wanted = _state(source, corpus, rules, {"score_only": score_only, "limit": limit}, given)
    with claim_run(folder, wanted, request) as run:
        mined, described = _four_stages(corpus, rules, run, wanted, where, request)
        return report_of(run, mined, described, verify_run(run, verifier) if verifier else None, started)


def _open(
    source: str, options: dict[str, Any], out: str | Path | None, recipe: str | Path | None, threshold: float | None
) -> tuple[Path, Corpus, Recipe, dict[str, Any]]:
    """The run's folder, its corpus, its recipe and its source's options. What is not given is as the run has it."""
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
    return folder, corpus, rules, options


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

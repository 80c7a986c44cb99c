"""`mine`: the paper's four stages, from a source to a run."""

import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from detecture.schemas import DetectureError, Run, RunInfo
from detecture.schemas.run import RUNS

from .annotators.base import Annotator
from .annotators.choice import AnnotatorRequest
from .annotators.claude.options import ClaudeOptions
from .runs.corpus_shard import shards_of
from .runs.engines import Engine, choose_engine
from .runs.report import MineReport, report_of
from .runs.verification import Verifier, verify_run
from .runs.writer import claim_run, write_shards
from .sources import open_source
from .sources.corpus import Corpus, clean_id
from .stages.describing import AnnotateReport, describe_run
from .stages.features import measure_features
from .stages.recipe import Recipe, load_recipe
from .stages.regions import find_regions
from .stages.scoring import Scored, score_scene


def _four_stages(
    corpus: Corpus, recipe: Recipe, run: Run, info: RunInfo, engine: Engine, request: AnnotatorRequest
) -> AnnotateReport | None:
    """The first three stages see one mask at a time, in the workers. The fourth sees the scenes that they accept."""
    classes = corpus.classes

    def judge(mask: np.ndarray) -> Scored:
        regions = find_regions(mask, classes, recipe)  # 1
        features = measure_features(regions, recipe)  # 2
        return score_scene(regions, features, recipe)  # 3

    write_shards(run, info, shards_of(corpus, judge, recipe.accept, run.score_only), engine, "Mining")
    return describe_run(run, request)  # 4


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
    verifier: Verifier | None = None,
    score_only: bool = False,
    limit: int | None = None,
    workers: int | None = None,
    engine: str = "local",
    ray_address: str | None = None,
    **source_options: Any,
) -> MineReport:
    """Mine a source into a run, by default `runs/<source>-<split>`, or finish the run that is there.

    `source_options` are the keyword arguments of the source's `open_corpus`, such as `classes`.
    """
    started, request = time.monotonic(), AnnotatorRequest("none" if score_only else annotator, claude, model, device)
    if limit is not None and limit < 1:
        raise DetectureError("--limit must be at least 1.")
    if score_only and verifier:
        raise DetectureError("--verify measures samples, and --score-only writes none. Leave out one of them.")
    rules = load_recipe(recipe or ("photos" if source == "photos" else "paper"), threshold)
    corpus = open_source(source, rules, root=root, split=split, **source_options)
    if not corpus.items:
        raise DetectureError(f"{corpus.root} holds no images for the source {source}. Check --root.")
    if not corpus.parallel and (engine != "local" or (workers or 1) > 1):
        raise DetectureError(f"The source {source} runs its model in this process. Leave out --engine and --workers.")
    where = choose_engine(engine, workers if corpus.parallel else 1, ray_address)
    info = _info(source, corpus, rules, {"score_only": score_only, "limit": limit})
    with claim_run(Path(out).expanduser() if out else RUNS / f"{source}-{corpus.split}", info, request) as run:
        described = _four_stages(replace(corpus, items=corpus.items[:limit]), rules, run, info, where, request)
        return report_of(run, described, verify_run(run, verifier) if verifier else None, started)


def _info(source: str, corpus: Corpus, recipe: Recipe, settings: dict[str, Any]) -> RunInfo:
    return RunInfo(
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
    )

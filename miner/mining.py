"""`mine`: the paper's four stages, from a source to a run."""

import time
from pathlib import Path
from typing import Any

import numpy as np

from detecture.schemas import DetectureError, Run
from detecture.schemas.errors import check_limit

from .annotators.base import Annotator
from .annotators.choice import AnnotatorRequest
from .annotators.claude.options import ClaudeOptions
from .runs.corpus_maker import CorpusMaker
from .runs.engines import Engine, choose_engine
from .runs.report import MineReport, report_of
from .runs.settling import MiningJob, settle
from .runs.verification import Verifier, verify_run
from .runs.writer import claim_run, write_shards
from .stages.describing import AnnotateReport, describe_run
from .stages.features import measure_features
from .stages.regions import find_regions
from .stages.scoring import Scored, score_scene


def _four_stages(
    job: MiningJob, run: Run, engine: Engine, request: AnnotatorRequest
) -> tuple[int, AnnotateReport | None]:
    """The first three stages see one mask at a time, in the workers. The fourth sees the scenes that they accept."""
    classes, recipe = job.corpus.classes, job.recipe

    def judge(mask: np.ndarray) -> Scored:
        regions = find_regions(mask, classes, recipe)  # 1
        features = measure_features(regions, recipe)  # 2
        return score_scene(regions, features, recipe)  # 3

    maker = CorpusMaker.of(job.corpus, judge, recipe.accept, run.score_only)
    mined = write_shards(run, job.state, job.corpus.items, maker, engine, "Mining")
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
    started = time.monotonic()
    request = AnnotatorRequest("none" if score_only else annotator, claude, model, device, names)
    request.require_ready()
    check_limit(limit)
    if score_only and verifier:
        raise DetectureError("--verify measures samples, and --score-only writes none. Leave out one of them.")
    options, settings = {"root": root, "split": split, **source_options}, {"score_only": score_only, "limit": limit}
    job = settle(source, options, out, recipe, threshold, settings)
    if not job.corpus.parallel and (engine != "local" or (workers or 1) > 1):
        raise DetectureError(f"The source {source} runs its model in this process. Leave out --engine and --workers.")
    where = choose_engine(engine, workers if job.corpus.parallel else 1, ray_address)
    with claim_run(job.folder, job.state, request) as run:
        mined, described = _four_stages(job, run, where, request)
        return report_of(run, mined, described, verify_run(run, verifier) if verifier else None, started)

"""`mine`: all four stages, from a source to a run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from detecture.schemas import DetectureError, Run, RunInfo
from detecture.schemas.records import Counts
from detecture.schemas.run import INFO

from .annotation import AnnotateReport, AnnotationStopped, describe_run
from .annotators.base import Annotator
from .annotators.choice import automatic, kind_of
from .annotators.claude.options import ClaudeOptions
from .corpus_shard import shards_of
from .engines import Engine, choose_engine
from .progress import say
from .recipe import load_recipe
from .rejection import SCORED
from .run_writer import claim_run, write_shards
from .shard import Shard
from .sources import open_source
from .sources.corpus import clean_id
from .verification import Verifier, VerifyReport, verify_run

RUNS = Path("runs")
BINS = 10


@dataclass(frozen=True)
class MineReport:
    run: Path
    recipe: str
    threshold: float
    score_only: bool
    counts: Counts
    examples: dict[str, str]  # for each fault in the files, the first such file
    histogram: list[int]  # images whose score is in 0-10, 10-20, ... 90-100
    best: str | None  # the id with the highest score
    annotation: AnnotateReport | None
    verification: VerifyReport | None
    seconds: float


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
    started = time.monotonic()
    kind_of(annotator)
    if limit is not None and limit < 1:
        raise DetectureError("--limit must be at least 1.")
    if score_only and verifier:
        raise DetectureError("--verify measures samples, and --score-only writes none. Leave out one of them.")
    rules = load_recipe(recipe or ("photos" if source == "photos" else "paper"), threshold)
    corpus = open_source(source, rules, root=root, split=split, **source_options)
    if not corpus.items:
        raise DetectureError(f"{corpus.root} holds no images for the source {source}. Check --root.")
    shards = shards_of(corpus, corpus.items[:limit], rules, score_only)
    info = RunInfo(
        tool_version=version("detecture"),
        source=source,
        split=corpus.split,
        root=clean_id(str(corpus.root)) if corpus.root else None,
        public=corpus.public,
        terms=corpus.terms,
        labelled_by=corpus.labelled_by,
        recipe=rules.model_dump(mode="json"),
        settings={"score_only": score_only, "limit": limit, "classes": corpus.classes.digest(), **corpus.settings},
        annotator="none",
    )
    if not corpus.parallel and (engine != "local" or (workers or 1) > 1):
        raise DetectureError(f"The source {source} runs its model in this process. Leave out --engine and --workers.")
    where = choose_engine(engine, workers if corpus.parallel else 1, len(shards), ray_address)
    folder = Path(out).expanduser() if out else RUNS / f"{source}-{corpus.split}"
    annotator = "none" if score_only else annotator
    return make_run(folder, info, shards, where, "Mining", annotator, claude, started, verifier)


def make_run(
    folder: Path,
    info: RunInfo,
    shards: Sequence[Shard],
    engine: Engine,
    label: str,
    annotator: str | Annotator,
    claude: ClaudeOptions | None,
    started: float,
    verifier: Verifier | None = None,
) -> MineReport:
    """Write or finish a run's shards, and verify and describe its samples."""
    asked = kind_of(annotator)
    kind, why = automatic(info.public) if asked == "auto" else (asked, "as asked")
    if claude and claude.dry_run and asked == "auto":
        kind, why = "claude", "a dry run shows what it would cost"
    is_new = not (folder / INFO).exists()
    with claim_run(folder, info.replace(annotator=kind)) as run:
        if asked == "auto" and not is_new:
            kind, why = run.info.annotator, "the run chose it before"
        elif "none" not in (kind, run.info.annotator) and kind != run.info.annotator:
            raise DetectureError(
                f"{folder} holds a run described by {run.info.annotator}. Choose another --out, "
                f"or change its descriptions with `annotate {folder} --annotator {kind} --replace`."
            )
        if not run.score_only:
            say(f"Annotator: {kind} ({why}).")
        write_shards(run, info, shards, engine, label)
        verified = verify_run(run, verifier) if verifier else None
        described = None if kind == "none" else describe_run(run, annotator, kind, claude=claude)
        report = _report(run, described, verified, started)
    if described and described.stopped:
        raise AnnotationStopped(f"{described.stopped} The mined shards are kept in {folder}.", report)
    return report


def _report(
    run: Run, annotation: AnnotateReport | None, verification: VerifyReport | None, started: float
) -> MineReport:
    assert run.info.counts
    table = run.scores(["id", "score", "reason", "detail"])
    scores = np.array(table["score"].to_pylist(), float)  # NaN where an image could not be read
    reasons = table["reason"].to_pylist()
    faults = [reason for reason in run.info.counts.rejected if reason not in SCORED]
    return MineReport(
        run=run.path,
        recipe=run.info.recipe["name"],
        threshold=run.info.recipe["accept"]["threshold"],
        score_only=run.score_only,
        counts=run.info.counts,
        examples={reason: table["detail"][reasons.index(reason)].as_py() for reason in faults},
        histogram=np.histogram(scores[~np.isnan(scores)], BINS, (0, 100))[0].tolist(),
        best=table["id"][int(np.nanargmax(scores))].as_py(),
        annotation=annotation,
        verification=verification,
        seconds=time.monotonic() - started,
    )

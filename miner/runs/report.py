"""What `mine` and `augment` report."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detecture.miner.annotators.loop import AnnotationStopped
from detecture.miner.imaging.rejection import SCORED
from detecture.miner.stages.describing import AnnotateReport
from detecture.schemas import Run
from detecture.schemas.run_info import Counts

from .verification import VerifyReport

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


def report_of(
    run: Run, annotation: AnnotateReport | None, verification: VerifyReport | None, started: float
) -> MineReport:
    """If describing was stopped, the report is raised with the reason."""
    assert run.info.counts
    table = run.scores(["id", "score", "reason", "detail"])
    scores = np.array(table["score"].to_pylist(), float)  # NaN where an image could not be read
    reasons = table["reason"].to_pylist()
    faults = [reason for reason in run.info.counts.rejected if reason not in SCORED]
    report = MineReport(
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
    if annotation and annotation.stopped:
        raise AnnotationStopped(f"{annotation.stopped} The mined shards are kept in {run.path}.", report)
    return report

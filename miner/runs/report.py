"""What `mine` and `augment` report."""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from detecture.miner.annotators.loop import AnnotationStopped
from detecture.miner.imaging.rejection import SCORED
from detecture.miner.stages.describing import AnnotateReport
from detecture.miner.stages.recipe import Accept
from detecture.schemas import Run
from detecture.schemas.run_info import Counts
from detecture.schemas.shards import SCORES, read_footer

from .explanation import VOID_COLUMNS, note_on_void
from .verification import VerifyReport

BINS = 10


@dataclass(frozen=True)
class MineReport:
    run: Path
    recipe: str
    threshold: float
    score_only: bool
    counts: Counts
    mined: int  # images whose files this call read and scored
    kept: dict[str, str]  # stored images whose source can no longer be read, and why
    reassigned: dict[str, int]  # pixels of the samples that stage 1 gave to another class, by their own class
    note: str | None  # on a corpus that its recipe does not suit
    examples: dict[str, str]  # for each fault in the files, the first such file
    histogram: list[int]  # images whose score is in 0-10, 10-20, ... 90-100
    best: str | None  # the id with the highest score
    annotation: AnnotateReport | None
    verification: VerifyReport | None
    seconds: float


def report_of(
    run: Run, mined: int, annotation: AnnotateReport | None, verification: VerifyReport | None, started: float
) -> MineReport:
    """If describing was stopped, the report is raised with the reason."""
    assert run.info.counts
    table = run.scores(["id", "reason", "detail", "accepted", "reassigned", *VOID_COLUMNS])
    scores = np.array(table["score"].to_pylist(), float)  # NaN where an image could not be read
    reasons = table["reason"].to_pylist()
    faults = [reason for reason in run.info.counts.rejected if reason not in SCORED]
    report = MineReport(
        run=run.home,
        recipe=run.info.recipe["name"],
        threshold=run.info.recipe["accept"]["threshold"],
        score_only=run.score_only,
        counts=run.info.counts,
        mined=mined,
        kept={} if run.info.augmentation else _kept(run),
        reassigned=_reassigned(table),
        note=None if run.info.augmentation else note_on_void(table, Accept(**run.info.recipe["accept"])),
        examples={reason: table["detail"][reasons.index(reason)].as_py() for reason in faults},
        histogram=np.histogram(scores[~np.isnan(scores)], BINS, (0, 100))[0].tolist(),
        best=table["id"][int(np.nanargmax(scores))].as_py(),
        annotation=annotation,
        verification=verification,
        seconds=time.monotonic() - started,
    )
    if annotation and annotation.stopped:
        raise AnnotationStopped(f"{annotation.stopped} The mined shards are kept in {run.home}.", report)
    return report


def _kept(run: Run) -> dict[str, str]:
    return {id_: why for path in run.shards(SCORES) for id_, why in read_footer(path)[0].kept.items()}


def _reassigned(scores: pa.Table) -> dict[str, int]:
    pixels = Counter[str]()
    for accepted, losses in zip(scores["accepted"].to_pylist(), scores["reassigned"].to_pylist(), strict=True):
        for loss in (accepted and losses) or ():
            pixels[loss["class_name"] or f"class {loss['class_id']}"] += loss["pixels"]
    return dict(pixels.most_common())

"""`evaluate`: score a method or another tool's predictions, beside the one-region baseline."""

import re
import time
from pathlib import Path
from typing import get_args

import numpy as np
from pydantic_core import to_json

from detecture.miner.imaging.rejection import Unusable
from detecture.miner.support.progress import progress
from detecture.miner.support.text import printable
from detecture.model.methods import load_method
from detecture.model.partition import Method, MethodFailed, Partition
from detecture.model.predicting.folder import results_folder
from detecture.schemas import DetectureError
from detecture.schemas.files import write_together
from detecture.schemas.scenes import Half

from .cases import Case, Dataset
from .datasets import open_dataset
from .metrics import failed_scores, score
from .page import Gallery, render_page
from .predictors import FolderPredictor, MethodPredictor, Predictor
from .report import EvaluationReport, ImageScores, Mode, name_of, summarised

EVALUATIONS = Path("evaluations")
PAGE, REPORT, ROWS, PREDICTIONS = "index.html", "report.json", "images.json", "predictions"


def evaluate(
    data: str | Path,
    *,
    method: Method | None = None,
    predictions: str | Path | None = None,
    zero_is_region: bool = False,
    mode: Mode | None = None,
    half: Half | None = None,
    split: str | None = None,
    limit: int | None = None,
    out: str | Path | None = None,
    device: str | None = None,
) -> EvaluationReport:
    """Score `method`, or the label maps in the folder `predictions`, or else the method that needs no checkpoint.

    `data` is a run, an export, an RWTD or STLD folder, or a `metadata.json`. Without a `mode` the method is told the
    count on two-texture data and nowhere else, as in the paper. An image that fails counts as zero.
    """
    started, path = time.monotonic(), Path(data).expanduser()
    for option, value, choices in (("mode", mode, get_args(Mode)), ("half", half, get_args(Half))):
        if value not in (None, *choices):
            raise DetectureError(f"--{option} is one of {', '.join(choices)}, not {value}.")
    if predictions is not None and method:
        raise DetectureError("Evaluate either a method or --predictions, not both.")
    if zero_is_region and predictions is None:
        raise DetectureError("--zero-is-region says how to read --predictions. Name their folder too.")
    dataset = _chosen(_unseen(open_dataset(path, split), method), half, limit, path)

    predictor: Predictor
    if predictions is not None:
        predictor = FolderPredictor(Path(predictions).expanduser(), dataset, zero_is_region)
    else:
        mode = mode or ("exact" if dataset.two_textures else "blind")
        predictor = MethodPredictor(method or load_method(device=device), mode)

    protocol = {"split": dataset.split, "method": predictor.name, "mode": mode, "half": half}
    sources = {
        "data": str(path.resolve()),
        "predictions": predictions and str(Path(predictions).expanduser().resolve()),
    }
    with results_folder(out or default_folder(path, *protocol.values()), "evaluate", sources | protocol) as folder:
        rows, gallery = [], Gallery()
        with progress("Evaluating", len(dataset.base_ids)) as advance:
            for case in dataset.cases():
                row, partition = _scored(case, dataset.base_ids[case.id], predictor, folder / PREDICTIONS)
                rows.append(row)
                gallery.consider(row, case, partition)
                advance(1)
        about = {"out": folder, "data": path, "kind": dataset.kind, "left_out": dataset.left_out}
        notes = _notes(dataset, rows, given=predictions is not None)
        report = EvaluationReport.model_validate(
            about | protocol | summarised(rows) | {"notes": notes, "seconds": time.monotonic() - started}
        )
        page, figures = render_page(report, rows, gallery), report.model_dump_json(indent=2) + "\n"
        write_together({folder / ROWS: to_json(rows, indent=1), folder / PAGE: page, folder / REPORT: figures})
    return report


def _unseen(dataset: Dataset, method: Method | None) -> Dataset:
    seen = getattr(method, "seen", ())
    ids = [id_ for id_, base_id in dataset.base_ids.items() if base_id in seen]
    return dataset.without(ids, "whose scenes the checkpoint was trained or validated on")


def _chosen(dataset: Dataset, half: Half | None, limit: int | None, path: Path) -> Dataset:
    if half:
        dataset = dataset.only(half)
    if limit is not None:
        if limit < 1:
            raise DetectureError("--limit must be 1 or more.")
        dataset = dataset.without(list(dataset.base_ids)[limit:], "past --limit")
    if not dataset.base_ids:
        causes = "".join(f"; {count:,} {cause}" for cause, count in dataset.left_out.items())
        raise DetectureError(f"{path} has no image to evaluate on{causes}.")
    return dataset


def _scored(case: Case, base_id: str, predictor: Predictor, folder: Path) -> tuple[ImageScores, Partition | None]:
    truth, true_count = case.truth.labels, len(case.truth.regions)
    try:
        partition, problem = predictor.predict(case, folder), None
    except (MethodFailed, Unusable) as failure:
        partition, problem = None, printable(str(failure))
    row = ImageScores(
        id=printable(case.id),
        base_id=printable(base_id),
        true_count=true_count,
        predicted_count=len(partition.regions) if partition else 0,
        dustbin_fraction=float(np.mean(partition.labels == 0)) if partition else 0,
        scores=(score(truth, partition.labels) if partition else failed_scores(true_count))._asdict(),
        baseline=score(truth, np.ones_like(truth))._asdict(),
        problem=problem,
        well_formed=partition.well_formed if partition else None,
    )
    return row, partition


def _notes(dataset: Dataset, rows: list[ImageScores], given: bool) -> list[str]:
    notes = ["The true regions are model-labelled: these figures measure agreement."] if dataset.model_labelled else []
    if forms := [row.well_formed for row in rows if row.well_formed is not None]:
        notes.append(f"Well formed: {sum(forms):,} of {len(rows):,} answers.")
    if given and (zeros := np.mean([row.dustbin_fraction for row in rows])) >= 0.005:
        notes.append(f"0 was read as no region, on {zeros:.0%} of the pixels. If it is one, pass --zero-is-region.")
    return notes


def default_folder(data: Path, *protocol: str | None) -> Path:
    return EVALUATIONS / re.sub(r"[^\w.-]+", "_", "-".join(filter(None, (name_of(data), *protocol))))[:200]

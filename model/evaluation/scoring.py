"""One image's prediction, and its scores beside the baseline's."""

from pathlib import Path
from typing import Any

import numpy as np

from detecture.miner.imaging.rejection import Unusable
from detecture.miner.support.text import printable
from detecture.model.memory import within_memory
from detecture.model.partition import MethodFailed, Partition

from .cases import Case
from .metrics import contingency, failed_scores, one_region_scores, score
from .names import largest_only, name_areas, name_scores
from .predictors import Predictor
from .report import ImageScores


def scored(case: Case, base_id: str, predictor: Predictor, folder: Path) -> tuple[ImageScores, Partition | None]:
    figures, ids = _by_name if case.asked else _by_match, {"id": printable(case.id), "base_id": printable(base_id)}
    try:
        with within_memory():
            partition = predictor.predict(case, folder)
            found = figures(case, partition.labels) | {
                "predicted_count": len(partition.regions),
                "dustbin_fraction": 1 - sum(region.area for region in partition.regions) / partition.labels.size,
                "well_formed": partition.well_formed,
            }
    except (MethodFailed, Unusable) as failure:
        failed = {"predicted_count": 0, "dustbin_fraction": 0, "problem": printable(str(failure))}
        return ImageScores.model_validate(ids | figures(case, None) | failed), None
    return ImageScores.model_validate(ids | found), partition


def _by_match(case: Case, predicted: np.ndarray | None) -> dict[str, Any]:
    truth, count = case.truth.labels, len(case.truth.regions)
    scores = failed_scores(count) if predicted is None else score(truth, predicted)
    return {"true_count": count, "scores": scores._asdict(), "baseline": one_region_scores(truth)._asdict()}


def _by_name(case: Case, predicted: np.ndarray | None) -> dict[str, Any]:
    truth = case.truth.labels
    table = contingency(truth, np.broadcast_to(np.uint8(0), truth.shape) if predicted is None else predicted)
    baseline = name_scores(largest_only(table, case.asked), case.asked)
    return {
        "true_count": sum(region.label <= len(case.asked) for region in case.truth.regions),
        "scores": dict.fromkeys(baseline, 0.0) if predicted is None else name_scores(table, case.asked),
        "baseline": baseline,
        "names": name_areas(table, case.asked),
    }

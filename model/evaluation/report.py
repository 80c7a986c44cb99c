"""What an evaluation found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from detecture.miner.support.text import printable
from detecture.schemas.base import FORMAT_VERSION, Record
from detecture.schemas.scenes import Half

from .intervals import Estimate, mean_interval
from .metrics import Scores

Mode = Literal["exact", "blind", "teacher-forced", "swapped"]
TITLES = {"miou": "mIoU", "piou": "pIoU", "ari": "ARI", "boundary_f": "boundary F", "count_error": "count error"}
MODES = {
    "exact": "true count given",
    "blind": "count hidden",
    "teacher-forced": "true descriptions given",
    "swapped": "names and appearances swapped",
    None: "predictions as given",
}


class ImageScores(Record):
    """One image: an entry of `images.json`. The scores are keyed as `TITLES` is."""

    id: str
    base_id: str
    true_count: int
    predicted_count: int
    dustbin_fraction: float
    scores: dict[str, float]
    baseline: dict[str, float]
    problem: str | None = None
    well_formed: bool | None = None  # for a method that wrote its own descriptions


class EvaluationReport(Record):
    """The contents of `report.json`."""

    format_version: int = FORMAT_VERSION
    out: Path
    data: Path
    kind: str
    split: str | None
    half: Half | None
    method: str
    mode: Mode | None  # None for another tool's predictions, unless the user says how they were made
    images: int
    scores: dict[str, Estimate]
    baseline: dict[str, Estimate]  # one region that covers the photo
    gain: dict[str, Estimate]  # the scores less the baseline's, image by image
    true_count: float  # this and the next two are means
    predicted_count: float
    dustbin_fraction: float
    failed: dict[str, str]  # the ids that count as zero, and why
    left_out: dict[str, int]  # by cause
    notes: list[str]
    seconds: float

    @property
    def protocol(self) -> str:
        """What was scored, in a few words."""
        parts = self.kind, self.split and f"split {self.split}", self.half and f"{self.half} half", MODES[self.mode]
        return ", ".join(filter(None, parts))


def name_of(data: Path) -> str:
    """What to call the data: the name of its folder."""
    place = data.resolve()
    return printable(place.parent.name if place.suffix == ".json" else place.name)


def summarised(rows: Sequence[ImageScores]) -> dict[str, object]:
    """The report's figures."""
    groups = [row.base_id for row in rows]
    scores = np.array([list(row.scores.values()) for row in rows])  # (images, metrics)
    baseline = np.array([list(row.baseline.values()) for row in rows])

    def estimates(table: np.ndarray) -> dict[str, Estimate]:
        return {name: mean_interval(column, groups) for name, column in zip(Scores._fields, table.T, strict=True)}

    means = "true_count", "predicted_count", "dustbin_fraction"
    return {
        "images": len(rows),
        "scores": estimates(scores),
        "baseline": estimates(baseline),
        "gain": estimates(scores - baseline),
        "failed": {row.id: row.problem for row in rows if row.problem},
        **{name: float(np.mean([getattr(row, name) for row in rows])) for name in means},
    }

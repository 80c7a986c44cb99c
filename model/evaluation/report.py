"""What an evaluation found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from detecture.miner.sources.files.splits import SPLIT
from detecture.miner.support.text import printable
from detecture.schemas.base import FORMAT_VERSION, Record
from detecture.schemas.scenes import Half

from .intervals import Estimate, mean_interval
from .names import NameAreas, NameScore, summed

Mode = Literal["exact", "blind", "named", "teacher-forced", "swapped"]
Baseline = Literal["one-region", "untrained"]  # one region that covers the photo, or the method with no checkpoint
# The first of these that an evaluation has is its leading score.
TITLES = {
    "piou": "pIoU",
    "ari": "ARI",
    "miou": "mIoU",
    "boundary_f": "boundary F",
    "count_error": "count error",
    "name_iou": "IoU by name",
    "accuracy": "accuracy",
}
MODES = {
    "exact": "true count given",
    "blind": "count hidden",
    "named": "asked for by name",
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
    names: dict[str, NameAreas] = {}  # for each texture that was asked for, in label order

    @property
    def lead(self) -> float:
        return next(self.scores[name] for name in TITLES if name in self.scores)


class EvaluationReport(Record):
    """The contents of `report.json`."""

    format_version: int = FORMAT_VERSION
    out: Path
    data: Path
    kind: str
    split: str | None
    half: Half | None
    limit: int | None = None
    method: str
    revision: str | None = None  # a checkpoint's is a digest of its weights
    checkpoint: Path | None = None
    textures: list[str] = []  # if every image was asked for the same ones
    mode: Mode | None  # None for another tool's predictions, unless the user says how they were made
    images: int
    scores: dict[str, Estimate]
    against: Baseline = "one-region"
    baseline: dict[str, Estimate]
    gain: dict[str, Estimate]  # the scores less the baseline's, image by image
    names: dict[str, NameScore] = {}  # where it is scored by name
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

    @property
    def mean_over_names(self) -> float:
        """The mean IoU of the names that the data holds, as semantic segmentation reports it."""
        return float(np.mean([one.iou or 0.0 for one in self.names.values() if one.present] or [0.0]))


def name_of(data: Path) -> str:
    """What to call the data: the name of its folder, with the corpus's where that is only a split."""
    place = data.resolve().parent if data.suffix == ".json" else data.resolve()
    return printable(f"{place.parent.name}-{place.name}" if SPLIT.fullmatch(place.name) else place.name)


def summarised(rows: Sequence[ImageScores]) -> dict[str, object]:
    """The report's figures."""
    groups, metrics = [row.base_id for row in rows], [name for name in TITLES if name in rows[0].scores]
    scores = np.array([[row.scores[name] for name in metrics] for row in rows])  # (images, metrics)
    baseline = np.array([[row.baseline[name] for name in metrics] for row in rows])

    def estimates(table: np.ndarray) -> dict[str, Estimate]:
        return {name: mean_interval(column, groups) for name, column in zip(metrics, table.T, strict=True)}

    means = "true_count", "predicted_count", "dustbin_fraction"
    return {
        "images": len(rows),
        "scores": estimates(scores),
        "baseline": estimates(baseline),
        "gain": estimates(scores - baseline),
        "names": summed(row.names for row in rows),
        "failed": {row.id: row.problem for row in rows if row.problem},
        **{name: float(np.mean([getattr(row, name) for row in rows])) for name in means},
    }

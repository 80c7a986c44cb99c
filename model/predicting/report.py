"""What `predict` did."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from detecture.schemas import Region

DOUBTED = 5  # photos that are named as the least sure


@dataclass
class Predicted:
    photo: str
    id: str  # its files are <id>.png, <id>.json and <id>.overlay.jpg
    regions: list[Region]
    problem: str | None = None  # why it has no descriptions


@dataclass
class PredictReport:
    out: Path
    method: str
    annotator: str | None
    textures: list[str]  # those that were asked for or learnt, from label 1 on; "" is none
    dry_run: bool  # no result was stored
    results: list[Predicted] = field(default_factory=list)
    resumed: int = 0  # of the results, those whose partition was there already
    replaced: int = 0  # those that took the place of one for an earlier photo, count or revision
    rebuilt: list[str] = field(default_factory=list)  # the ids of those that had a damaged or lost file
    set_aside: list[Path] = field(default_factory=list)  # copies of replaced results whose descriptions had a cost
    failed: dict[str, str] = field(default_factory=dict)  # the photos that have no result, and why
    areas: Path | None = None  # the table of each texture's share of each photo
    least_sure: dict[str, float] = field(default_factory=dict)  # for learnt classes: photos to label next
    spending: dict[str, Any] | None = None  # Claude's tokens and dollars, over the whole life of the folder
    seconds: float = 0.0


def least_sure(results: list[Predicted]) -> dict[str, float]:
    """The photos whose pixels have the lowest mean confidence, with that mean."""
    means = {one.photo: sum(x.area_fraction * (x.confidence or 0) for x in one.regions) for one in results}
    return {photo: round(means[photo], 4) for photo in sorted(means, key=means.__getitem__)[:DOUBTED]}

"""What every export reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from detecture.miner.runs.selection import Selection
from detecture.schemas import DetectureError

EXPORTS = Path("exports")


@dataclass(frozen=True)
class ExportReport:
    out: Path
    format: str
    splits: dict[str, int]
    left_out: dict[str, int]
    images: bool
    terms: list[str]
    url: str | None = None


def left_out_of(selections: Sequence[Selection]) -> dict[str, int]:
    """How many samples were left out, by cause. It is an error if that is all of them."""
    left_out = dict(sum((Counter(selection.left_out) for selection in selections), Counter()))
    if not any(selection.ids for selection in selections):
        runs = ", ".join(str(selection.run.path) for selection in selections)
        causes = ", ".join(f"{count} {cause}" for cause, count in left_out.items())
        cause = f"every sample is left out ({causes})" if left_out else "no image was accepted. Try a lower --threshold"
        raise DetectureError(f"There is nothing to export from {runs}: {cause}.")
    return left_out

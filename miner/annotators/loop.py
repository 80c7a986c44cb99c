"""The one describing loop, for a run's samples and for predicted regions."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from detecture.schemas import Annotation, DetectureError

from .base import Annotator, Bill, Samples, Save, Stopped


class AnnotationStopped(DetectureError):
    """Describing ended early. Every finished description is kept."""

    def __init__(self, message: str, report: Any) -> None:
        super().__init__(message)
        self.report = report  # what the function would have returned


@dataclass
class Described:
    """What came of one job."""

    new: int = 0
    problems: Counter[str] = field(default_factory=Counter)  # why it failed on samples, and on how many
    stopped: str | None = None  # what ended it early
    bill: Bill = field(default_factory=Bill)

    @property
    def began(self) -> bool:
        """Whether any sample was answered, or is on its way."""
        return bool(self.new or self.problems or (self.bill.spending and self.bill.spending.unconfirmed_dollars))

    @property
    def spending(self) -> dict[str, Any] | None:
        return self.bill.spending._asdict() if self.bill.spending else None


def describe(annotator: Annotator, samples: Samples, save: Save) -> Described:
    """Hand each annotation to `save` as it comes. A stop is in the result, so that the caller can still report."""
    described = Described()

    def count_and_save(annotation: Annotation) -> None:
        save(annotation)
        if annotation.problem:
            described.problems[annotation.problem] += 1
        else:
            described.new += 1

    try:
        described.bill = annotator.annotate(samples, count_and_save) or Bill()
    except DetectureError as stop:
        described.stopped, described.bill = str(stop), stop.bill if isinstance(stop, Stopped) else Bill()
    return described

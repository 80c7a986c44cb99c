"""Records, Parquet schemas, and reading and writing a run."""

from .errors import DetectureError
from .export import Export
from .records import Annotation, Check, Decision, Description, Region, RunInfo, Sample
from .run import Run

__all__ = [
    "Annotation",
    "Check",
    "Decision",
    "Description",
    "DetectureError",
    "Export",
    "Region",
    "Run",
    "RunInfo",
    "Sample",
]

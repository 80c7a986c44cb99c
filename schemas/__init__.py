"""Records, Parquet schemas, and reading and writing a run."""

from .decisions import Decision
from .errors import DetectureError
from .export import Export
from .records import Annotation, Check, Description, Region, Sample
from .run import Run
from .run_info import RunInfo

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

"""A Hugging Face export on disk: `README.md`, `detecture.json` and `data/<split>-<number>.parquet`."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from . import tables
from .errors import DetectureError
from .folders import FolderInfo
from .parquet import parquet_files, read_rows, require_rows
from .records import Sample
from .run_info import RunInfo
from .staging import was_interrupted
from .tables import REAL, TEXT

EXPORT_INFO, DATA = "detecture.json", "data"


class ExportInfo(FolderInfo):
    MARKER = EXPORT_INFO
    KIND = "export"

    tool_version: str
    images: bool
    splits: dict[str, int]  # samples in each
    runs: list[RunInfo]  # where they came from, less any path


def export_schema(images: bool) -> pa.Schema:
    words = {"description": TEXT, **tables.PARTS, "annotator": TEXT}
    region = tables.REGION | words | {"distinctness": REAL, "mixture": REAL}
    columns = tables.SAMPLE | {"regions": pa.list_(pa.struct(region))} | tables.TAGS | {"labelled_by": TEXT}
    return tables.with_pictures({name: kind for name, kind in columns.items() if images or name != "image"})


def split_name(split: str) -> str:
    """A split's name as `datasets` allows it."""
    name = re.sub(r"\W", "_", split, flags=re.ASCII)
    return "all_images" if name.lower() == "all" else name


class Export:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if was_interrupted(self.path):
            raise DetectureError(f"The export to {path} was stopped as it replaced an earlier one. Repeat its command.")
        self.info = ExportInfo.read(self.path)

    def samples(self, split: str | None = None, pictures: bool = True) -> Iterator[Sample]:
        """The samples of one split, or of all. Without `pictures`, `image` and `label_map` are empty."""
        if split is not None and split not in self.info.splits:
            raise DetectureError(f"{self.path} has no split {split}. It has {', '.join(self.info.splits)}.")
        if pictures and not self.info.images:
            raise DetectureError(f"{self.path} has no photos: it was exported with --no-images.")
        columns = [name for name in export_schema(True).names if pictures or name not in tables.PICTURES]
        for name in [split] if split else self.info.splits:
            paths = [path for path in parquet_files(self.path / DATA) if path.name.startswith(f"{name}-")]
            require_rows(paths, self.info.splits[name], self.path / DATA)
            for path in paths:
                yield from map(tables.sample_from_row, read_rows(path, columns))

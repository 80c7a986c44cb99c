"""A Hugging Face export on disk: `README.md`, `detecture.json` and `data/<split>-<number>.parquet`."""

import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from . import tables
from .base import Record
from .errors import DetectureError
from .folders import FolderInfo
from .parquet import parquet_files, read_rows, require_rows
from .records import Sample
from .run_info import RunInfo
from .staging import was_interrupted
from .tables import REAL, TEXT

EXPORT_INFO, CLASSES, DATA = "detecture.json", "classes.json", "data"
MMSEG_SETTINGS = "mmseg.json"  # of an export in the format `semantic`


class ExportedClass(Record):
    id: int
    name: str
    kind: str = "texture"  # so that the table serves as `--classes`
    colour: tuple[int, int, int]
    sources: dict[str, list[str]]  # what each source calls it


class ExportInfo(FolderInfo):
    MARKER = EXPORT_INFO
    KIND = "export"

    tool_version: str
    images: bool
    splits: dict[str, int]  # samples in each
    val_share: float | None = None  # None where the splits are the mined ones
    min_score: float | None = None
    classes: list[ExportedClass] = []  # none in version 1, whose `class_id` is each source's own
    files: list[str] | None = None  # those in `data/`; None in version 1
    runs: list[RunInfo]  # where they came from, less any path


def export_schema(images: bool) -> pa.Schema:
    words = {"description": TEXT, **tables.PARTS, "annotator": TEXT}
    original = {"source_class_id": tables.INTEGER, "source_class_name": TEXT}
    region = tables.REGION | words | {"distinctness": REAL, "mixture": REAL} | original
    origin = dict.fromkeys(("labelled_by", "source", "source_split", "source_id"), TEXT)
    columns = tables.SAMPLE | {"regions": pa.list_(pa.struct(region))} | tables.TAGS | origin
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
        columns = [name for name in (*tables.SAMPLES.names, *tables.TAGS) if pictures or name not in tables.PICTURES]
        for name in [split] if split else self.info.splits:
            for path in self._shards(name):
                yield from map(tables.sample_from_row, read_rows(path, columns))

    def _shards(self, split: str) -> list[Path]:
        """A split's files, once it is certain that they are the ones that were written."""
        folder, prefixes = self.path / DATA, tuple(f"{name}-" for name in self.info.splits)
        found = [path.name for path in parquet_files(folder)]
        written = self.info.files or [name for name in found if name.startswith(prefixes)]
        if lost := [name for name in written if name.startswith(f"{split}-") and name not in found]:
            raise DetectureError(f"{folder / lost[0]} is missing. Put it back, or export again.")
        if strays := [name for name in found if name not in written]:
            raise DetectureError(f"{folder / strays[0]} is no part of this export. Move it away.")
        paths = [folder / name for name in written if name.startswith(f"{split}-")]
        require_rows(paths, self.info.splits[split], folder)
        return paths

"""The files that a run should have. The small ones, which no corpus could give back, have a spare copy."""

import logging
import re
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pydantic import model_validator

from .decisions import Decision
from .errors import DetectureError
from .files import atomic
from .folders import RUN_MARKER, SPARE, NewerFormat
from .parquet import DamagedFile, parquet_files, read_rows, write_rows
from .records import Annotation, Check
from .run_info import RunInfo

notes = logging.getLogger("detecture")


class RunState(RunInfo):
    """All of `run.json`. What it adds to `RunInfo` concerns this folder and this machine, and is never exported."""

    files: dict[str, list[str]] = {}  # of each table
    source_options: dict[str, Any] = {}  # as the user gave them, with whole paths
    unchanged_shards: dict[int, str] = {}  # the fingerprint of inputs that were touched and proved to be the same
    source_run: str | None = None  # of an augmented run, relative to its own folder
    withheld: list[str] = []  # the variants that were out of step with the source run when it was last seen

    @model_validator(mode="before")
    @classmethod
    def _options_of_version_1(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """It kept only the root and the split. The source `folder` takes the working folder if it is given none."""
        if fields.get("format_version") != 1:
            return fields
        root = None if fields.get("source") == "folder" else fields.get("root")
        return fields | {"source_options": {"split": fields.get("split")} | ({"root": root} if root else {})}

    @classmethod
    def read(cls, folder: Path) -> Self:
        return _with_spare(folder, RUN_MARKER, lambda path: super(RunState, cls).read(path.parent))

    def write(self, folder: Path) -> None:
        super().write(folder)
        super().write(folder / SPARE)


def table_files(folder: Path) -> list[Path]:
    """The numbered files of a table. Any other may be a sync tool's copy with newer rows, so it is not passed over."""
    paths = parquet_files(folder)
    for path in paths:
        if not re.fullmatch(r"[0-9]{6}", path.stem):
            raise stray(path)
    return paths


def stray(path: Path) -> DetectureError:
    return DetectureError(
        f"{path} is not one of this run's files. If it is a copy that a sync tool made, keep the right one under the "
        "plain name; otherwise move it away."
    )


class KeyedTable[KeyedRecord: (Annotation, Check, Decision)]:
    """A table that changes after mining: numbered parts in a folder, where the last row for an id wins."""

    def __init__(self, folder: Path, record: type[KeyedRecord], schema: pa.Schema) -> None:
        self.folder, self.schema, self._run = folder, schema, folder.parent
        self.record: type[KeyedRecord] = record

    def read(self) -> dict[str, KeyedRecord]:
        parts = self._parts()
        try:
            return {row["id"]: self.record(**row) for part in parts for row in self._rows(part)}
        except DamagedFile:
            if self._parts() != parts:  # another process merged them meanwhile
                return self.read()
            raise

    def append(self, records: Sequence[KeyedRecord]) -> None:
        if records:
            parts: list[str] = self._parts()
            number = int(Path(parts[-1]).stem) + 1 if parts else 1
            self._list([*parts, self._write(number, records)])

    def compact(self) -> None:
        """Merge the parts into one, sorted by id, so that the files do not show how the rows arrived."""
        if later := [part for part in self._parts() if int(Path(part).stem) > 0]:
            self._list([self._write(0, [record for _, record in sorted(self.read().items())])])
            for part in later:  # oldest first: whatever a kill leaves still replays to the same rows
                for home in (self._run / SPARE, self._run):
                    (home / self.folder.name / part).unlink(missing_ok=True)

    def _parts(self) -> list[str]:
        """Those that `run.json` lists, and any that a kill or version 1 left unlisted."""
        listed: list[str] = RunState.read(self._run).files.get(self.folder.name, [])
        return sorted({*listed, *(path.name for path in table_files(self.folder))})

    def _rows(self, part: str) -> list[dict[str, Any]]:
        try:
            return _with_spare(self._run, f"{self.folder.name}/{part}", lambda path: list(read_rows(path)))
        except DamagedFile:
            raise DamagedFile(
                f"{self.folder / part} is missing or damaged, and it has no spare copy. Restore it. To go on without "
                f"the {self.folder.name} in it, delete it and take its name out of {self._run / RUN_MARKER}."
            ) from None

    def _write(self, number: int, records: Sequence[KeyedRecord]) -> str:
        part, rows = f"{number:06d}.parquet", [record.model_dump() for record in records]
        for home in (self._run / SPARE, self._run):
            write_rows(home / self.folder.name / part, rows, self.schema)
        return part

    def _list(self, parts: list[str]) -> None:
        state = RunState.read(self._run)
        state.replace(files=state.files | {self.folder.name: parts}).write(self._run)


def _with_spare[T](run: Path, name: str, read: Callable[[Path], T]) -> T:
    """Read one of a run's files. If it is missing or damaged, put its spare copy in its place."""
    try:
        return read(run / name)
    except NewerFormat:
        raise
    except DetectureError as fault:
        try:
            content = read(run / SPARE / name)
        except DetectureError:
            raise fault from None
    notes.warning("%s was missing or damaged, and its spare copy takes its place.", run / name)
    with suppress(OSError), (run / SPARE / name).open("rb") as spare, atomic(run / name) as file:  # it may be read-only
        shutil.copyfileobj(spare, file)
    return content

"""A shard's three files, and what their footers say about its images."""

from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from . import tables
from .base import Record
from .parquet import DamagedFile, Row, open_parquet
from .records import Sample
from .scores import SCORES_SCHEMA

SCORES, SAMPLES, NEAR_MISSES = "scores", "samples", "near_misses"
PICTURE_TABLES = SAMPLES, NEAR_MISSES
FOOTER, FINGERPRINT = "detecture.shard", "detecture.fingerprint"


class Footer(Record):
    """Each dictionary is keyed by id. Version 1 has no footer."""

    names: dict[str, str | None] = {}  # of the photos' files, for all images of the shard
    keys: dict[str, str] = {}  # which change with the content of an image's inputs, and with nothing else
    kept: dict[str, str] = {}  # why the source of a stored picture could not be read
    tables: dict[str, str] = {}  # in a file of scores: where the pictures lie, so that a lost file is noticed
    rows: dict[str, dict[str, Any]] = {}  # in a file of pictures: their scores, so that it needs no other file


def shard_path(run: Path, table: str, number: int) -> Path:
    return run / table / f"{number:06d}.parquet"


def read_footer(path: Path) -> tuple[Footer, str]:
    """With the fingerprint of the inputs, if this is a file of scores."""
    with open_parquet(path) as file:
        metadata = file.metadata.metadata or {}
    try:
        footer = Footer.model_validate_json(metadata.get(FOOTER.encode(), b"{}"))
    except ValidationError:
        raise DamagedFile(f"{path} is damaged. Restore it, or run the command that made it again.") from None
    return footer, metadata.get(FINGERPRINT.encode(), b"").decode(errors="replace")


def read_scores(path: Path, columns: list[str] | None = None) -> pa.Table:
    """A column that an earlier version lacked is null."""
    with open_parquet(path) as file:
        stored = file.read(columns and [name for name in columns if name in file.schema_arrow.names], use_threads=False)
    fields = [SCORES_SCHEMA.field(name) for name in columns or SCORES_SCHEMA.names]
    names = set(stored.column_names)
    return pa.table(
        {one.name: stored[one.name] if one.name in names else pa.nulls(len(stored), one.type) for one in fields}
    )


class Pictures:
    """The samples of some files, by id. One row group is held at a time, so ask in the order of the files."""

    def __init__(self) -> None:
        self.places: dict[str, tuple[Path, int]] = {}  # the file and the row group
        self._held: tuple[tuple[Path, int], dict[str, Row]] | None = None

    def add_file(self, path: Path) -> None:
        with open_parquet(path) as file:
            groups = [
                file.read_row_group(group, ["id"], use_threads=False)["id"] for group in range(file.num_row_groups)
            ]
        self.places |= {id_: (path, group) for group, ids in enumerate(groups) for id_ in ids.to_pylist()}

    def __getitem__(self, id_: str) -> Sample:
        path, group = place = self.places[id_]
        if not self._held or self._held[0] != place:
            with open_parquet(path) as file:
                self._held = (
                    place,
                    {row["id"]: row for row in file.read_row_group(group, use_threads=False).to_pylist()},
                )
        return tables.sample_from_row(self._held[1][id_])

"""Reading and writing Parquet files a few rows at a time, so that memory does not follow their size."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .errors import DetectureError
from .files import atomic
from .tables import PICTURES

Row = dict[str, Any]
GROUP_ROWS, GROUP_BYTES = 100, 32 << 20  # what the Hub's viewer reads comfortably


def parquet_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.parquet"))


class DamagedFile(DetectureError):
    pass


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    # Arrow's threads must never hold a Python file: releasing one while Python exits aborts the process.
    try:
        with pa.OSFile(os.fsencode(path)) as file:
            yield pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
    except PermissionError, MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        fault = f"damaged ({str(error).splitlines()[0]})" if path.exists() else "missing"
        raise DamagedFile(
            f"{path} is {fault}. Restore it, or delete it and run the command that made it again."
        ) from None


def read_rows(path: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    with open_parquet(path) as file:
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group, columns, use_threads=False).to_pylist()


def require_rows(paths: Iterable[Path], expected: int, folder: Path) -> None:
    """Refuse a table that has lost or gained files, so that a part is never taken for the whole."""
    found = 0
    for path in paths:
        with open_parquet(path) as file:
            found += file.metadata.num_rows
    if found != expected:
        raise DetectureError(
            f"{folder} has {found} rows, not {expected}: files were lost or added. "
            "Restore the folder, or run the command that made it again."
        )


def write_rows(path: Path, rows: Iterable[Row], schema: pa.Schema, footer: dict[str, str] | None = None) -> None:
    with atomic(path) as file, pq.ParquetWriter(file, schema, write_page_checksum=True) as writer:
        writer.write_table(pa.Table.from_pylist(list(rows), schema))
        writer.add_key_value_metadata(footer or {})


class PictureWriter:
    """Writes rows that hold pictures, a row group at a time. Get one from `picture_writer`."""

    def __init__(self, path: Path, schema: pa.Schema, cleanup: ExitStack) -> None:
        self.path, self.schema, self._cleanup = path, schema, cleanup
        self.bytes_added = self._bytes_flushed = 0
        self._rows: list[Row] = []
        self._writer: pq.ParquetWriter | None = None

    def add(self, row: Row) -> None:
        self._rows.append(row)
        self.bytes_added += sum(len(row[name]["bytes"]) for name in PICTURES if name in self.schema.names)
        if len(self._rows) == GROUP_ROWS or self.bytes_added - self._bytes_flushed >= GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if not self._rows:
            return
        if self._writer is None:
            file = self._cleanup.enter_context(atomic(self.path))
            options = {"write_page_index": True, "write_page_checksum": True, "use_dictionary": False}
            small = [name for name in self.schema.names if name not in PICTURES]  # a minimum would copy a photo
            self._writer = self._cleanup.enter_context(
                pq.ParquetWriter(file, self.schema, write_statistics=small, **options)
            )
        self._writer.write_table(pa.Table.from_pylist(self._rows, self.schema))
        self._rows, self._bytes_flushed = [], self.bytes_added

    def finish(self, metadata: dict[str, str]) -> None:
        """Write the last rows, and put `metadata` in the file's footer."""
        self.flush()
        if self._writer:
            self._writer.add_key_value_metadata(metadata)


@contextmanager
def picture_writer(path: Path, schema: pa.Schema) -> Iterator[PictureWriter]:
    """The file appears when the block ends, and only if it has a row: an empty shard breaks `datasets`."""
    with ExitStack() as cleanup:
        writer = PictureWriter(path, schema, cleanup)
        yield writer
        writer.flush()

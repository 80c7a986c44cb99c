"""A shard: the unit of work and of resuming."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Protocol

from detecture.schemas import Sample, tables
from detecture.schemas.parquet import Row, picture_writer, write_rows
from detecture.schemas.run import NEAR_MISSES, SAMPLES, SCORES
from detecture.schemas.scores import SCORES_SCHEMA

FINGERPRINT = b"detecture.fingerprint"


class MinedImage(NamedTuple):
    row: Row  # of the scores table
    sample: Sample | None = None  # for an accepted image or a near miss


class Shard(Protocol):
    """A fixed list of images, and all that is needed to process them in another process."""

    @property
    def number(self) -> int: ...

    @property
    def root(self) -> Path | None:
        """Where its inputs lie."""

    @property
    def ids(self) -> Sequence[str]: ...

    def fingerprint(self) -> str:
        """Changes whenever the inputs do."""

    def mined_images(self) -> Iterator[MinedImage]: ...


def shard_path(run: Path, table: str, number: int) -> Path:
    return run / table / f"{number:06d}.parquet"


def process_shard(run: Path, shard: Shard) -> int:
    """Write a shard's files, and return how many images it had. The scores come last, and mark it as done."""
    fingerprint = shard.fingerprint()  # taken first, so that a file that changes meanwhile is noticed next time
    rows = []
    with ExitStack() as files:
        samples, near_misses = (
            files.enter_context(picture_writer(shard_path(run, table, shard.number), tables.SAMPLES))
            for table in (SAMPLES, NEAR_MISSES)
        )
        for row, sample in shard.mined_images():
            rows.append(row)
            if sample:
                (samples if row["accepted"] else near_misses).add(tables.sample_to_row(sample))
    write_rows(shard_path(run, SCORES, shard.number), rows, SCORES_SCHEMA.with_metadata({FINGERPRINT: fingerprint}))
    return len(rows)

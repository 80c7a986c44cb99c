"""A run on disk, and the one reader that joins its tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from . import tables
from .decisions import DECISIONS, Decision, decided
from .errors import DetectureError
from .parquet import KeyedTable, open_parquet, parquet_files, read_rows, require_rows
from .records import Annotation, Check, Sample
from .run_info import RunInfo

RUNS = Path("runs")
SCORES, SAMPLES, NEAR_MISSES = "scores", "samples", "near_misses"


class Run:
    """A run's folder. Opening one reads only `run.json`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.info = RunInfo.read(self.path)
        self.annotations = KeyedTable(self.path / "annotations", Annotation, tables.ANNOTATIONS)
        self.decisions = KeyedTable(self.path / "decisions", Decision, DECISIONS)
        self.checks = KeyedTable(self.path / "checks", Check, tables.CHECKS)

    @classmethod
    def create(cls, path: Path, info: RunInfo) -> "Run":
        info.write(path)
        return cls(path)

    def update(self, **changes: object) -> None:
        self.info = Run.create(self.path, self.info.replace(**changes)).info

    @property
    def score_only(self) -> bool:
        return bool(self.info.settings.get("score_only"))

    def scores(self, columns: Sequence[str] | None = None) -> pa.Table:
        """A row for every source image."""
        parts = []
        for path in self._shards(SCORES):
            with open_parquet(path) as file:
                parts.append(file.read(columns, use_threads=False).replace_schema_metadata())
        return pa.concat_tables(parts)

    def samples(self, pictures: bool = True) -> Iterator[Sample]:
        """The accepted images with their descriptions, tags, checks and the reviewer's edits.

        Samples that a reviewer dropped are left out. Without `pictures`, `image` and `label_map` are empty.
        """
        return (sample for sample in self.all_samples(pictures) if not sample.dropped)

    def all_samples(self, pictures: bool = True) -> Iterator[Sample]:
        """As `samples`, with the dropped ones too."""
        annotations, checks, decisions = self.annotations.read(), self.checks.read(), self.decisions.read()
        for sample in self.mined_samples(pictures):
            yield join(sample, annotations.get(sample.id), checks.get(sample.id), decisions.get(sample.id))

    def mined_samples(self, pictures: bool = True) -> Iterator[Sample]:
        """The samples as the miner wrote them, with nothing joined in. Near misses that a reviewer accepted follow."""
        yield from self._stored(SAMPLES, pictures)
        if accepted := {(one.id, one.digest) for one in self.decisions.read().values() if one.accepted}:
            yield from (one for one in self.near_misses(pictures) if (one.id, one.digest) in accepted)

    def _stored(self, table: str, pictures: bool) -> Iterator[Sample]:
        if self.score_only:
            raise DetectureError(f"{self.path} holds scores only. Mine without --score-only, into another --out.")
        columns = [name for name in tables.SAMPLES.names if pictures or name not in tables.PICTURES]
        for path in self._shards(table):
            yield from map(tables.sample_from_row, read_rows(path, columns))

    def near_misses(self, pictures: bool = True) -> Iterator[Sample]:
        """Rejected images that came close, kept so that they can be looked at."""
        return self._stored(NEAR_MISSES, pictures)

    def _shards(self, table: str) -> list[Path]:
        """A table's files, once it is certain that none is missing."""
        counts = self.info.counts
        if counts is None:
            raise DetectureError(f"{self.path} is not finished. Run the command that made it again, to resume.")
        paths = parquet_files(self.path / table)
        if table != NEAR_MISSES:
            require_rows(paths, counts.images if table == SCORES else counts.accepted, self.path / table)
        return paths


def join(
    sample: Sample, annotation: Annotation | None, check: Check | None = None, decision: Decision | None = None
) -> Sample:
    """A sample with the later rows that were made for this very content."""
    regions, tags, problem = sample.regions, [], None
    if annotation and annotation.digest == sample.digest:
        tags, problem = annotation.tags, annotation.problem
        if annotation.descriptions:
            pairs = zip(regions, annotation.descriptions, strict=True)
            regions = [region.described(description, annotation.annotator) for region, description in pairs]
    if check and check.digest == sample.digest:
        tags = tags + check.tags
        measures = zip(regions, check.distinctness, check.mixture, strict=True)
        regions = [region.replace(distinctness=apart, mixture=mixed) for region, apart, mixed in measures]
    joined = sample.replace(regions=regions, tags=tags, problem=problem)
    return decided(joined, decision) if decision else joined

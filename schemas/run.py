"""A run on disk, and the one reader that joins its tables."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from . import tables
from .decisions import DECISIONS, Decision, decided
from .errors import DetectureError
from .folders import RUN_MARKER
from .parquet import read_rows, require_rows
from .records import Annotation, Check, Sample
from .run_files import KeyedTable, RunState, notes, stray, table_files
from .run_info import RunInfo
from .shards import NEAR_MISSES, SAMPLES, SCORES, read_footer, read_scores

RUNS = Path("runs")
VARIANT_MARK = "_blend"  # parts a variant's id into that of its sample and its strength


class Run:
    """A run's folder. Opening one reads only `run.json`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.home = self.path  # where the user knows it, if this is a copy for a dry run
        self.info = RunState.read(self.path)
        self.annotations = KeyedTable(self.path / "annotations", Annotation, tables.ANNOTATIONS)
        self.decisions = KeyedTable(self.path / "decisions", Decision, DECISIONS)
        self.checks = KeyedTable(self.path / "checks", Check, tables.CHECKS)
        self._noted: set[str] = set()

    @classmethod
    def create(cls, path: Path, info: RunInfo) -> Run:
        RunState(**info.model_dump(include=set(RunInfo.model_fields))).write(path)
        return cls(path)

    def update(self, **changes: object) -> None:
        stored = RunState.read(self.path)  # the tables keep their own entries up to date
        self.info = stored.replace(**changes)
        if self.info != stored:
            self.info.write(self.path)

    @property
    def score_only(self) -> bool:
        return bool(self.info.settings.get("score_only"))

    def scores(self, columns: Sequence[str] | None = None) -> pa.Table:
        """A row for every source image."""
        return pa.concat_tables(read_scores(path, list(columns or ()) or None) for path in self.shards(SCORES))

    def samples(self, pictures: bool = True) -> Iterator[Sample]:
        """The accepted images with their descriptions, tags, checks and the reviewer's edits.

        Samples that a reviewer dropped are left out. Without `pictures`, `image` and `label_map` are empty.
        """
        return (sample for sample in self.all_samples(pictures) if not sample.dropped)

    def all_samples(self, pictures: bool = True) -> Iterator[Sample]:
        """As `samples`, with the dropped ones too."""
        annotations, checks, decisions = self.annotations.read(), self.checks.read(), self._decisions()
        withheld = self.withheld_variants()
        for sample in self.mined_samples(pictures):
            joined = join(sample, annotations.get(sample.id), checks.get(sample.id), decisions.get(sample.id))
            yield joined.replace(dropped=True) if sample.id in withheld else joined

    def mined_samples(self, pictures: bool = True) -> Iterator[Sample]:
        """The samples as the miner wrote them, with nothing joined in. Near misses that a reviewer accepted follow."""
        yield from self._stored(SAMPLES, pictures)
        if accepted := self._accepted_in_review():
            yield from (one for one in self._stored(NEAR_MISSES, pictures) if (one.id, one.digest) in accepted)

    def near_misses(self, pictures: bool = True) -> Iterator[Sample]:
        """Rejected images that came close, kept so that they can be looked at, and any that a reviewer accepted."""
        accept, accepted = self.info.recipe["accept"], self._accepted_in_review()
        floor = accept["threshold"] - accept["near_miss"]
        stored = self._stored(NEAR_MISSES, pictures)
        return (one for one in stored if one.score >= floor or (one.id, one.digest) in accepted)

    def stored_samples(self, pictures: bool = True) -> Iterator[Sample]:
        """Every image whose pictures the run holds, also those that a higher threshold has left far behind."""
        return chain(self._stored(SAMPLES, pictures), self._stored(NEAR_MISSES, pictures))

    def shards(self, table: str) -> list[Path]:
        """A table's files, once it is certain that they are those that the run should have."""
        counts, listed = self.info.counts, self.info.files.get(table)
        if counts is None:
            raise DetectureError(f"{self.path} is not finished. Run the command that made it again, to resume.")
        paths = table_files(self.path / table)
        if listed is not None:  # version 1 lists none
            for path in paths:
                if path.name not in listed:
                    raise stray(path)
            paths = [self.path / table / name for name in listed]
        if table != NEAR_MISSES:
            require_rows(paths, counts.images if table == SCORES else counts.accepted, self.path / table)
        return paths

    def source_run(self) -> Run | None:
        """The run that this one was augmented from, if it still lies where it did."""
        places = (self.path.resolve() / place for place in (self.info.source_run, self.info.root) if place)
        found = (Run(place.resolve()) for place in places if self.info.augmentation and (place / RUN_MARKER).is_file())
        return next((run for run in found if not run.info.augmentation and run.info.source == self.info.source), None)

    def withheld_variants(self) -> set[str]:
        """The variants whose sample has been dropped, has changed or has left the source run. They count as dropped."""
        if not self.info.augmentation:
            return set()
        if not (source := self.source_run()):
            self._note(f"{self.path} no longer finds its source run, so it knows only the drops that it saw before.")
            return set(self.info.withheld)
        digests = {sample.id: sample.digest for sample in source.samples(pictures=False)}
        keys = {id_: key for path in self.shards(SCORES) for id_, key in read_footer(path)[0].keys.items()}
        withheld = set()
        for id_ in (sample.id for sample in self._stored(SAMPLES, pictures=False)):
            digest = digests.get(id_.rpartition(VARIANT_MARK)[0])
            if digest is None or not keys.get(id_, digest).startswith(digest):
                withheld.add(id_)
        if withheld:
            cause = f"in {source.path}, their samples have been dropped, have changed or have left"
            self._note(f"{self.path} leaves out {len(withheld):,} of its variants: {cause}.")
        return withheld

    def _stored(self, table: str, pictures: bool) -> Iterator[Sample]:
        if self.score_only:
            raise DetectureError(f"{self.path} holds scores only. Mine without --score-only, into another --out.")
        columns = [name for name in tables.SAMPLES.names if pictures or name not in tables.PICTURES]
        for path in self.shards(table):
            yield from map(tables.sample_from_row, read_rows(path, columns))

    def _decisions(self) -> dict[str, Decision]:
        decisions, times = self.decisions.read(), self.decisions.folder / "times.json"
        if not decisions and times.exists() and times.stat().st_size > len("{}"):  # all that version 1 has to go by
            raise DetectureError(
                f"{times} shows that decisions were applied, but their files are missing. Restore them, or delete it."
            )
        return decisions

    def _accepted_in_review(self) -> set[tuple[str, str]]:
        return {(one.id, one.digest) for one in self.decisions.read().values() if one.accepted}

    def _note(self, note: str) -> None:
        if note not in self._noted:
            self._noted.add(note)
            notes.warning(note)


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

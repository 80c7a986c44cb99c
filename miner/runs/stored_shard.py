"""What a run already holds of one shard, from whichever of its files can still be read."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from detecture.schemas import DetectureError, Sample
from detecture.schemas.parquet import DamagedFile, Row
from detecture.schemas.shards import PICTURE_TABLES, SCORES, Footer, Pictures, read_footer, read_scores, shard_path

VERDICT = ["id", "score", "n_regions", "accepted", "reason"]


class MinedImage(NamedTuple):
    row: Row  # of the scores table
    sample: Sample | None = None  # for an accepted image or a near miss
    key: str | None = None  # of its inputs' content
    kept: str | None = None  # why its source could not be read, if this is the stored image


class StoredShard:
    def __init__(self, run: Path, number: int) -> None:
        self.run, self.number = run, number
        self.footer, self.fingerprint = Footer(), ""
        self.verdicts: dict[str, Row] = {}  # the few columns that planning needs, by id
        self.pictures = Pictures()
        self.damaged: list[Path] = []
        self.doubled = False  # a kill has left a picture in both files
        for table in (SCORES, *PICTURE_TABLES):
            if (path := self.path(table)).exists():
                try:
                    self._take_in(path, table)
                except DamagedFile:
                    self.damaged.append(path)

    def path(self, table: str) -> Path:
        return shard_path(self.run, table, self.number)

    @property
    def ids(self) -> list[str]:
        """Without its scores, a shard still knows its images from the names in its files of pictures."""
        return list(dict.fromkeys([*(self.verdicts or self.footer.names), *self.pictures.places]))

    def table_of(self, id_: str) -> str | None:
        place = self.pictures.places.get(id_)
        return place[0].parent.name if place else None

    def image(self, id_: str) -> MinedImage:
        if id_ not in self.rows:
            raise DetectureError(
                f"{self.path(SCORES)} is missing or damaged, and the source of {id_} cannot be read. "
                "Restore one of them, so that this sample is not lost."
            )
        sample = self.pictures[id_] if id_ in self.pictures.places else None
        return MinedImage(self.rows[id_], sample, self.footer.keys.get(id_))

    @cached_property
    def rows(self) -> dict[str, Row]:
        """A file of pictures has the last word on them: a kill may have come before their scores were written."""
        whole = read_scores(self.path(SCORES)).to_pylist() if self.verdicts else []
        return {row["id"]: row for row in whole} | self.footer.rows

    def _take_in(self, path: Path, table: str) -> None:
        footer, fingerprint = read_footer(path)
        if table == SCORES:
            self.verdicts = {row["id"]: row for row in read_scores(path).select(VERDICT).to_pylist()}
            self.fingerprint = fingerprint
        else:
            before = self.pictures.places.copy()
            self.pictures.add_file(path)
            self.doubled = not before.items() <= self.pictures.places.items()
        self.footer = self.footer.replace(**{name: getattr(self.footer, name) | part for name, part in footer})

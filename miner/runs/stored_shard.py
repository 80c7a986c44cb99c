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


class StoredShard:
    def __init__(self, run: Path, number: int) -> None:
        self.scores_path = shard_path(run, SCORES, number)
        self.footer, self.fingerprint = Footer(), ""
        self.verdicts: dict[str, Row] = {}  # the few columns that planning needs, by id
        self.pictures = Pictures()
        self.damaged: list[Path] = []
        for table in (SCORES, *PICTURE_TABLES):
            if (path := shard_path(run, table, number)).exists():
                try:
                    self._take_in(path, table)
                except DamagedFile:
                    self.damaged.append(path)

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys([*self.verdicts, *self.pictures.places]))

    def table_of(self, id_: str) -> str | None:
        place = self.pictures.places.get(id_)
        return place[0].parent.name if place else None

    def image(self, id_: str) -> MinedImage:
        if id_ not in self.rows:
            raise DetectureError(
                f"{self.scores_path} is missing or damaged, and the source of {id_} cannot be read. "
                "Restore one of them, so that this sample is not lost."
            )
        sample = self.pictures[id_] if id_ in self.pictures.places else None
        return MinedImage(self.rows[id_], sample, self.footer.keys.get(id_))

    @cached_property
    def rows(self) -> dict[str, Row]:
        """A file of pictures has the last word on them: a kill may have come before their scores were written."""
        whole = read_scores(self.scores_path).to_pylist() if self.verdicts else []
        return {row["id"]: row for row in whole} | self.footer.rows

    def _take_in(self, path: Path, table: str) -> None:
        footer, fingerprint = read_footer(path)
        if table == SCORES:
            self.verdicts = {row["id"]: row for row in read_scores(path).select(VERDICT).to_pylist()}
            self.fingerprint = fingerprint
        else:
            self.pictures.add_file(path)
        self.footer = self.footer.replace(**{name: getattr(self.footer, name) | part for name, part in footer})

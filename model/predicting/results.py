"""One photo's partition on disk: `<id>.png` and `<id>.json`. The JSON is written last, and marks a whole result."""

import json
from pathlib import Path
from typing import NamedTuple

from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.photos import encode_png
from detecture.miner.imaging.rejection import Unusable
from detecture.model.partition import Partition
from detecture.schemas import Region
from detecture.schemas.base import FORMAT_VERSION, Record
from detecture.schemas.files import write_together

LABELS, RECORD, OVERLAY = SUFFIXES = ".png", ".json", ".overlay.jpg"


class Origin(Record):
    """All that decides a partition. A stored one is used again only if this is the same."""

    method: str
    revision: str
    k: int | None  # the count that was asked for
    photo_digest: str


class Result(Origin):
    """The contents of `<id>.json`."""

    format_version: int = FORMAT_VERSION
    id: str
    width: int
    height: int
    regions: list[Region]
    tags: list[str] = []
    problem: str | None = None
    well_formed: bool | None = None


class ResultFiles(NamedTuple):
    folder: Path
    id: str  # a relative path that stays inside the folder

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.id}{suffix}"

    def read(self, origin: Origin) -> Partition | None:
        """The stored partition, unless it is missing, damaged, or of another origin."""
        try:
            result = Result.model_validate(json.loads(self.path(RECORD).read_bytes()))
            if any(getattr(result, name) != value for name, value in origin):
                return None
            labels = decode_mask(self.path(LABELS).read_bytes())
        except (FileNotFoundError, ValueError, Unusable):
            return None
        if labels.shape != (result.height, result.width):
            return None
        return Partition(labels, result.regions, result.method, result.tags, result.problem, result.well_formed)

    def write(self, partition: Partition, origin: Origin, picture: bytes | None = None) -> None:
        """A partition with its picture, if it has one yet, in place of any earlier ones."""
        height, width = partition.labels.shape
        words = {name: getattr(partition, name) for name in ("regions", "tags", "problem", "well_formed")}
        result = Result.model_validate({"id": self.id, "width": width, "height": height, **dict(origin), **words})
        contents = {LABELS: encode_png(partition.labels), OVERLAY: picture, RECORD: result.model_dump_json(indent=2)}
        self.path(OVERLAY).unlink(missing_ok=True)
        write_together({self.path(suffix): content for suffix, content in contents.items() if content})

"""One photo's partition on disk: `<id>.png` and `<id>.json`. The JSON is written last, and marks a whole result."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from detecture.miner.imaging import jpeg
from detecture.miner.imaging.levels import Levels
from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.photos import encode_png
from detecture.miner.imaging.rejection import Unusable
from detecture.model.partition import Partition, regions_of
from detecture.schemas import Region
from detecture.schemas.base import FORMAT_VERSION, Record, digest_of
from detecture.schemas.files import write_together

LABELS, RECORD, OVERLAY = SUFFIXES = ".png", ".json", ".overlay.jpg"
REPLACED = "replaced"  # where results go whose descriptions could not be made again for free
FREE_ANNOTATORS = ("", "measured", "vocabulary")


class Origin(Record):
    """All that decides a partition. A stored one is used again only if this is the same."""

    method: str
    revision: str
    k: int | None  # the count that was asked for
    textures: list[str] = []  # those that were asked for, from label 1 on
    photo_digest: str
    levels: Levels | None = None  # black and white, for a photo of more than 8 bits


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

    def came_from(self, origin: Origin) -> bool:
        has_malformed_words = self.well_formed is False and any(one.annotator == self.method for one in self.regions)
        return all(getattr(self, name) == value for name, value in origin) and not has_malformed_words

    def has_regions(self, regions: Sequence[Region]) -> bool:
        return [(one.label, one.area) for one in self.regions] == [(one.label, one.area) for one in regions]

    @property
    def has_costly_words(self) -> bool:
        others = (region.annotator or "" for region in self.regions if region.annotator != self.method)
        return any(name.partition(":")[0] not in FREE_ANNOTATORS for name in others)


class ResultFiles(NamedTuple):
    folder: Path
    id: str  # a relative path that stays inside the folder

    def path(self, suffix: str) -> Path:
        return self.folder / f"{self.id}{suffix}"

    def record(self) -> Result | None:
        """The stored JSON, unless it is missing or damaged."""
        try:
            return Result.model_validate(json.loads(self.path(RECORD).read_bytes()))
        except FileNotFoundError, ValueError, RecursionError:
            return None

    def read(self, origin: Origin) -> Partition | None:
        """The stored partition, unless it is missing, damaged, or of another origin."""
        if not (result := self.record()) or not result.came_from(origin):
            return None
        try:
            labels = decode_mask(self.path(LABELS).read_bytes())
        except FileNotFoundError, Unusable:
            return None
        if labels.shape != (result.height, result.width) or not result.has_regions(regions_of(labels)):
            return None
        return Partition(labels, result.regions, result.method, result.tags, result.problem, result.well_formed)

    def has_picture(self) -> bool:
        return self.path(OVERLAY).is_file() and self.path(OVERLAY).read_bytes().endswith(jpeg.END)

    def set_aside(self) -> Path:
        """Copy the result's files to `replaced/`, under a name that no other copy has. Returns the JSON's place."""
        copy = ResultFiles(self.folder / REPLACED, f"{self.id}-{digest_of(self.path(RECORD).read_bytes())[:8]}")
        ends = [end for end in (LABELS, OVERLAY, RECORD) if self.path(end).is_file()]
        write_together({copy.path(end): self.path(end).read_bytes() for end in ends})
        return copy.path(RECORD)

    def write(self, partition: Partition, origin: Origin, picture: bytes | None = None) -> None:
        """A partition with its picture, if it has one yet, in place of any earlier ones."""
        height, width = partition.labels.shape
        words = {name: getattr(partition, name) for name in ("regions", "tags", "problem", "well_formed")}
        result = Result.model_validate({"id": self.id, "width": width, "height": height, **dict(origin), **words})
        contents = {LABELS: encode_png(partition.labels), OVERLAY: picture, RECORD: result.model_dump_json(indent=2)}
        self.path(OVERLAY).unlink(missing_ok=True)
        write_together({self.path(suffix): content for suffix, content in contents.items() if content})

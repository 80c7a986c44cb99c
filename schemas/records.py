"""A sample, its regions, and the rows that are joined to it after mining."""

from typing import Self

from .base import Record

ANNOTATOR_TAGS = ("collage", "graphic", "object_dominated", "regions_not_distinct")
CHECK_TAGS = ("similar_neighbours", "mixed_region")
TAGS = ANNOTATOR_TAGS + CHECK_TAGS


class Description(Record):
    name: str
    appearance: str
    position: str

    @property
    def text(self) -> str:
        return f"Texture of {self.name}, {self.appearance}, {self.position}"


class Region(Record):
    """One region of a label map. The fields from `description` on are joined in after mining."""

    label: int
    class_id: int | None = None  # None for a predicted region, or one that augmentation covered
    class_name: str | None = None
    area: int  # pixels
    area_fraction: float
    description: str | None = None
    name: str | None = None
    appearance: str | None = None
    position: str | None = None
    annotator: str | None = None
    distinctness: float | None = None
    mixture: float | None = None
    confidence: float | None = None  # from 0 to 1, for a predicted region that was asked for by name

    def described(self, description: Description, annotator: str) -> Self:
        return self.replace(description=description.text, annotator=annotator, **description.model_dump())


class Sample(Record):
    """An accepted image. The fields from `tags` on are joined in after mining."""

    id: str
    base_id: str
    score: float
    digest: str  # of the photo and its regions: ties later rows to this very content
    width: int
    height: int
    image: bytes = b""  # JPEG or PNG: upright, RGB, without metadata
    label_map: bytes = b""  # 8-bit PNG: region k has value k, and 0 is no region
    regions: list[Region]
    tags: list[str] = []
    problem: str | None = None  # why the last attempt to describe it failed
    dropped: bool = False

    @property
    def described(self) -> bool:
        return all(region.description for region in self.regions)


class Annotation(Record):
    """An annotator's word on one sample: a description for each region in label order, or the reason for none."""

    id: str
    digest: str
    annotator: str
    descriptions: list[Description] = []
    tags: list[str] = []
    problem: str | None = None


class Check(Record):
    """What `--verify` measured on one sample, a value for each region in label order."""

    id: str
    digest: str
    distinctness: list[float]
    mixture: list[float]
    tags: list[str] = []

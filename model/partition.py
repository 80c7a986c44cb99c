"""The one interface of all methods: from a photo to a partition."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, Self, runtime_checkable

import numpy as np

from detecture.miner.imaging.levels import Levels
from detecture.schemas import Description, DetectureError, Region

from .memory import row_blocks

MAX_REGIONS = 6  # the paper's limit, and that of any method that states no `most_regions`
MOST_LABELS = 255  # what a label map can hold
OPENING = "Texture of "
MALFORMED = "the model's answer is malformed, and its regions may be too; train it for longer"


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray  # (H, W) uint8: a region's pixels hold its label, and 0 is the dustbin
    regions: list[Region]  # in label order; none is empty, so asked textures that are absent leave gaps
    method: str
    tags: list[str] = field(default_factory=list)  # what the annotator said of the whole photo
    problem: str | None = None  # why descriptions that were asked for are missing
    well_formed: bool | None = None  # whether a model that writes its own descriptions kept to their form

    @classmethod
    def of(
        cls, labels: np.ndarray, method: str, descriptions: Sequence[str] = (), well_formed: bool | None = None
    ) -> Self:
        """From an (H, W) label map, with the method's own description of each label from 1 on, if it writes any.

        A label that won no pixel is dropped, and the later ones move up. The words of an answer that is not
        `well_formed` describe nothing, and are dropped too.
        """
        regions = regions_of(labels)
        if well_formed is False:
            return cls(labels, regions, method, problem=MALFORMED, well_formed=False).renumbered()
        if descriptions:
            regions = [_worded(region, descriptions[region.label - 1], method) for region in regions]
        return cls(labels, regions, method, well_formed=well_formed).renumbered()

    @classmethod
    def asked(
        cls, labels: np.ndarray, method: str, textures: Sequence[str], confidences: Sequence[float] | None = None
    ) -> Self:
        """From an (H, W) label map in which k stands for the k-th of the `textures`, as it will in every photo.

        A texture that won no pixel has no region. `confidences` has a value from 0 to 1 for each texture.
        """
        regions = []
        for region in regions_of(labels):
            text = textures[region.label - 1]
            confidence = None if confidences is None else round(float(confidences[region.label - 1]), 4)
            region = region.replace(description=text, annotator=method, confidence=confidence)
            regions.append(_worded(region, text, method) if text.startswith(OPENING) else region)
        return cls(labels.astype(np.uint8, copy=False), regions, method)

    def renumbered(self) -> Self:
        """The same regions in the same order, labelled from 1 with no gap."""
        labels, old = self.labels, [region.label for region in self.regions]
        if old and old[-1] > len(old):
            labels = np.searchsorted([0, *old], range(old[-1] + 1)).astype(np.uint8)[labels]
        regions = [region.replace(label=label) for label, region in enumerate(self.regions, 1)]
        return replace(self, labels=labels.astype(np.uint8, copy=False), regions=regions)

    @property
    def described(self) -> bool:
        return all(region.description for region in self.regions)


class Method(Protocol):
    """It may also have `most_regions`, the largest `k` that it takes."""

    @property
    def name(self) -> str:
        """Recorded with each result."""

    @property
    def revision(self) -> str:
        """Changes whenever the same photo could get another partition, so that no stale result is resumed."""

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        """Split an (H, W, 3) uint8 RGB photo into `k` regions, or into as many as it finds."""


@runtime_checkable
class PromptedMethod(Protocol):
    """A method that finds the textures that it is told of. `most_regions` limits their number, too."""

    @property
    def name(self) -> str: ...

    @property
    def revision(self) -> str: ...

    def find(self, photo: np.ndarray, descriptions: Sequence[str]) -> Partition:
        """Split an (H, W, 3) uint8 RGB photo by names or descriptions. The result is a `Partition.asked`."""


class FixedClasses:
    """The base of a method that knows its classes. Each has the same label in every photo."""

    textures: list[str]  # their names from label 1 on, with "" for a label of no class
    kinds: dict[str, str]  # by label
    levels: Levels | None  # black and white in the photos that it learnt from, if those had more than 8 bits

    def refuse_count(self, k: int | None) -> None:
        if k is not None:
            raise DetectureError("The checkpoint's classes fix the count. Leave out --k.")


class MethodFailed(Exception):
    """A method has no partition for one photo. The message is the reason, and the job goes on."""


def most_regions(method: Method | PromptedMethod) -> int:
    return getattr(method, "most_regions", MAX_REGIONS)


def check_count(k: int | None, method: Method) -> None:
    if k is not None and not 1 <= k <= (most := most_regions(method)):
        raise DetectureError(f"--k must be from 1 to {most} for the method {method.name}, not {k}.")


def regions_of(labels: np.ndarray) -> list[Region]:
    """A region for each label above 0 that an (H, W) map holds."""
    areas = np.zeros(int(labels.max()) + 1, np.int64)
    for rows in row_blocks(labels):
        areas += np.bincount(rows.ravel(), minlength=len(areas))
    counted = enumerate(areas[1:].tolist(), 1)
    return [Region(label=label, area=area, area_fraction=area / labels.size) for label, area in counted if area]


def _worded(region: Region, text: str, method: str) -> Region:
    """A model's or a user's text may lack some of a description's parts, and is then kept whole."""
    name, _, rest = text.removeprefix(OPENING).partition(", ")
    appearance, _, position = rest.rpartition(", ")
    if appearance:
        return region.described(Description(name=name, appearance=appearance, position=position), method)
    return region.replace(description=text, annotator=method)

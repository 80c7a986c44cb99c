"""The one interface of all methods: from a photo to a partition."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self, runtime_checkable

import numpy as np

from detecture.schemas import Description, DetectureError, Region

MAX_REGIONS = 6
OPENING = "Texture of "


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray  # (H, W) uint8: region k has value k, and 0 is the dustbin
    regions: list[Region]  # as in an export, in label order; none is empty
    method: str
    tags: list[str] = field(default_factory=list)  # what the annotator said of the whole photo
    problem: str | None = None  # why descriptions that were asked for are missing
    well_formed: bool | None = None  # whether a model that writes its own descriptions kept to their form

    @classmethod
    def of(
        cls, labels: np.ndarray, method: str, descriptions: Sequence[str] = (), well_formed: bool | None = None
    ) -> Self:
        """From an (H, W) label map, with the method's own description of each label from 1 on, if it writes any.

        A label that won no pixel is dropped, and the later ones move up.
        """
        areas = {label: int(np.count_nonzero(labels == label)) for label in range(1, int(labels.max()) + 1)}
        kept = [label for label, area in areas.items() if area]
        regions = []
        for number, label in enumerate(kept, 1):
            region = Region(label=number, area=areas[label], area_fraction=areas[label] / labels.size)
            regions.append(_worded(region, descriptions[label - 1], method) if descriptions else region)
        if len(kept) < len(areas):
            labels = np.searchsorted([0, *kept], range(len(areas) + 1)).astype(np.uint8)[labels]
        return cls(labels.astype(np.uint8, copy=False), regions, method, well_formed=well_formed)

    @property
    def described(self) -> bool:
        return all(region.description for region in self.regions)


class Method(Protocol):
    @property
    def name(self) -> str:
        """Recorded with each result."""

    @property
    def revision(self) -> str:
        """Changes whenever the same photo could get another partition, so that no stale result is resumed."""

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        """Split an (H, W, 3) uint8 RGB photo into `k` regions, or into as many as it finds."""


@runtime_checkable
class PromptedMethod(Method, Protocol):
    """A trained method, which can also find textures that it is told of."""

    @property
    def seen(self) -> frozenset[str]:
        """The base ids of the scenes that it learnt from."""

    def find(self, photo: np.ndarray, descriptions: Sequence[str]) -> Partition: ...


class MethodFailed(Exception):
    """A method has no partition for one photo. The message is the reason, and the job goes on."""


def _worded(region: Region, text: str, method: str) -> Region:
    """A model's or a user's text may lack some of a description's parts, and is then kept whole."""
    name, _, rest = text.removeprefix(OPENING).partition(", ")
    appearance, _, position = rest.rpartition(", ")
    if appearance:
        return region.described(Description(name=name, appearance=appearance, position=position), method)
    return region.replace(description=text, annotator=method)


def check_count(k: int | None) -> None:
    if k is not None and not 1 <= k <= MAX_REGIONS:
        raise DetectureError(f"--k must be from 1 to {MAX_REGIONS}, not {k}.")

"""The method that needs no checkpoint."""

import copy
import zlib
from typing import Self

import numpy as np

from detecture.model.networks.device import cores_left_to_torch, pick_device
from detecture.model.networks.patches import DinoView
from detecture.model.partition import Partition

from .detail import DETAIL, check_detail
from .enlarging import by_falling_area, full_size_labels
from .features import features_of
from .splitting import MOST_REGIONS, Splitter


class Clustering:
    """Cuts a photo into pieces of like features, merges them into regions, and fits those to its edges.

    It remembers the last photo's features, so another `k` or another detail of that photo runs no network.
    """

    name, most_regions = "clustering", MOST_REGIONS

    def __init__(self, device: str | None = None, detail: float = DETAIL) -> None:
        check_detail(detail)
        self.device, self.detail = pick_device(device), detail
        self._last: dict[tuple[int, ...], Splitter] = {}

    @property
    def revision(self) -> str:
        return "2" if self.detail == DETAIL else f"2-detail-{self.detail:g}"

    def at(self, detail: float) -> Self:
        """The same method at another detail. The two share their memory of the last photo."""
        check_detail(detail)
        other = copy.copy(self)
        other.detail = detail
        return other

    @cores_left_to_torch()
    def partition(self, photo: np.ndarray, k: int | None = None, view: DinoView | None = None) -> Partition:
        """`view` spares a pass of DINOv2, for a caller that has made it already."""
        photo = np.ascontiguousarray(photo)
        masks = self._splitter(photo, view).regions(k, self.detail)
        return Partition.of(by_falling_area(full_size_labels(masks, photo)), self.name)

    def _splitter(self, photo: np.ndarray, view: DinoView | None) -> Splitter:
        key = *photo.shape, zlib.crc32(photo.data), zlib.adler32(photo.data)
        if (splitter := self._last.get(key)) is None:
            self._last.clear()
            splitter = self._last[key] = Splitter(photo, features_of(photo, self.device, view))
        return splitter

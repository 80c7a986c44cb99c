"""The methods that come with Detecture, behind the one interface."""

import numpy as np

from .partition import Method, Partition


def load_method(*, device: str | None = None) -> Method:
    """The method that needs no checkpoint. Its networks are loaded at the first photo."""
    return Clustering(device)


class Clustering:
    def __init__(self, device: str | None = None) -> None:
        from .clustering import ClusterSegmenter

        self._segmenter = ClusterSegmenter(device)
        self.name, self.revision = self._segmenter.name, str(self._segmenter.revision)

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        return Partition.of(self._segmenter.segment(photo, k), self.name)

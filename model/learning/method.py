"""A checkpoint of `learn` as a method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from detecture.miner.kinds import name_key
from detecture.model.networks.device import pick_device
from detecture.model.partition import MOST_LABELS, FixedClasses, Partition

from .checkpoint import LearntCheckpoint
from .network import PixelNetwork
from .tiles import labelled


class LearntClasses(FixedClasses):
    name = "learnt-classes"
    most_regions = MOST_LABELS

    def __init__(self, checkpoint: str | Path, device: str | None = None) -> None:
        self.checkpoint, self.device = LearntCheckpoint(checkpoint), pick_device(device)
        info = self.checkpoint.info
        self.classes, self.levels, self.revision = info.classes, info.levels, str(info.weights_digest)
        names = {one.label: one.name for one in self.classes}
        self.textures = [names.get(label, "") for label in range(1, max(names) + 1)]
        self.kinds = {str(one.label): one.kind for one in self.classes}

    @cached_property
    def network(self) -> PixelNetwork:
        return self.checkpoint.network().to(self.device)

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        self.refuse_count(k)
        partition = self._labelled_as(photo, [one.label for one in self.classes], self.textures)
        ids = {one.label: one.id for one in self.classes}
        regions = [x.replace(class_id=ids[x.label], class_name=self.textures[x.label - 1]) for x in partition.regions]
        return replace(partition, regions=regions)

    def find(self, photo: np.ndarray, descriptions: Sequence[str]) -> Partition:
        """Label k is the class of the k-th name. Its other classes go to the dustbin."""
        labels = {name_key(text): label for label, text in enumerate(descriptions, 1)}
        return self._labelled_as(photo, [labels.get(name_key(one.name), 0) for one in self.classes], descriptions)

    def _labelled_as(self, photo: np.ndarray, labels: list[int], names: Sequence[str]) -> Partition:
        found, confidences = labelled(photo, self.network, self.device), np.zeros(MOST_LABELS + 1)
        confidences[labels] = found.confidences
        return Partition.asked(np.array([0, *labels], np.uint8)[found.places], self.name, names, list(confidences[1:]))

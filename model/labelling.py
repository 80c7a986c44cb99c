"""Masks for photos that have none: predicted regions, less whatever is taken for an object or a building."""

from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from detecture.miner.classes import ClassInfo, ClassTable, Kind
from detecture.schemas import DetectureError

from .annotators.embedding import embed_patches
from .annotators.words import KINDS, NAMES, name_fits
from .clustering.method import Clustering
from .networks.edges import fitted
from .networks.pixels import winners
from .partition import MAX_REGIONS

OBJECT, AMBIGUOUS = MAX_REGIONS + 1, MAX_REGIONS + 2  # the ids after those of the regions
LEAST_INSTANCE_SCORE = 0.3


class PhotoLabeller:
    """Objects are the `patches` that SigLIP gives an object's name, or the `instances` that TIDES finds."""

    classes = ClassTable(
        [
            ClassInfo(0, None, Kind.VOID),
            *(ClassInfo(label, None, Kind.TEXTURE) for label in range(1, MAX_REGIONS + 1)),
            ClassInfo(OBJECT, "object", Kind.OBJECT),
            ClassInfo(AMBIGUOUS, "structure", Kind.AMBIGUOUS),
        ]
    )

    def __init__(self, device: str | None = None, objects: str = "patches") -> None:
        if objects not in ("patches", "instances"):
            raise DetectureError(f"--objects is patches or instances, not {objects}.")
        self.method, self.finder = Clustering(device), None
        self.settings: dict[str, Any] = {"method": f"{self.method.name} {self.method.revision}", "objects": objects}
        if objects == "instances":
            from .tides.finder import InstanceFinder

            self.finder = InstanceFinder([name.text for name in NAMES if name.kind == Kind.OBJECT], device=device)

    def label(self, photo: np.ndarray) -> np.ndarray:
        """(H, W, 3) uint8 photo -> (H, W) uint16 ids of `classes`."""
        regions, kinds = self.method.partition(photo).labels, self._kinds(photo)
        objects = kinds == 1
        if self.finder:
            objects = np.zeros_like(objects)
            for instance in self.finder.find(photo):
                objects |= instance.score >= LEAST_INSTANCE_SCORE and instance.mask(photo.shape)
        return np.select([objects, kinds == 2], [np.uint16(OBJECT), np.uint16(AMBIGUOUS)], regions)

    def _kinds(self, photo: np.ndarray) -> np.ndarray:
        """(H, W): 0 for a texture, 1 for an object and 2 for what may be either."""
        chances = softmax(100 * name_fits(embed_patches(photo, self.method.device)), axis=2)
        shares = np.stack([chances[..., kind == KINDS].sum(2) for kind in (Kind.TEXTURE, Kind.OBJECT, Kind.AMBIGUOUS)])
        return winners(fitted(torch.from_numpy(shares), photo), photo.shape)

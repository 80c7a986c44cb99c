"""Masks for photos that have none: predicted regions, less whatever is taken for an object or a building."""

from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from detecture.miner.classes import ClassInfo, ClassTable, Kind
from detecture.schemas import DetectureError

from .annotators.words import GROUP_OF, WordList, name_prompts
from .clustering.method import Clustering
from .networks.edges import fitted
from .networks.pixels import winners
from .networks.siglip import patch_tokens, pooled_alone
from .partition import most_regions

KIND_OF = {name: group.kind for name, group in GROUP_OF.items() if group.kind is not None}
NAMES, KINDS = WordList(name_prompts(list(KIND_OF))), np.array(list(KIND_OF.values()))
LEAST_INSTANCE_SCORE = 0.3


class PhotoLabeller:
    """Objects are the `patches` that SigLIP gives an object's name, or the `instances` that TIDES finds."""

    def __init__(self, device: str | None = None, objects: str = "patches") -> None:
        if objects not in ("patches", "instances"):
            raise DetectureError(f"--objects is patches or instances, not {objects}.")
        self.method, self.finder = Clustering(device), None
        last = most_regions(self.method)
        self.object_id, self.structure_id = np.uint16(last + 1), np.uint16(last + 2)
        self.classes = ClassTable(
            [
                ClassInfo(0, None, Kind.VOID),
                *(ClassInfo(label, None, Kind.TEXTURE) for label in range(1, last + 1)),
                ClassInfo(last + 1, "object", Kind.OBJECT),
                ClassInfo(last + 2, "structure", Kind.AMBIGUOUS),
            ]
        )
        self.settings: dict[str, Any] = {"method": f"{self.method.name} {self.method.revision}", "objects": objects}
        if objects == "instances":
            from .tides.finder import InstanceFinder

            self.finder = InstanceFinder([name for name, kind in KIND_OF.items() if kind == Kind.OBJECT], device=device)

    def label(self, photo: np.ndarray) -> np.ndarray:
        """(H, W, 3) uint8 photo -> (H, W) uint16 ids of `classes`."""
        regions, kinds = self.method.partition(photo).labels, self._kinds(photo)
        objects = kinds == 1
        if self.finder:
            objects = np.zeros_like(objects)
            for instance in self.finder.find(photo):
                objects |= instance.score >= LEAST_INSTANCE_SCORE and instance.mask(photo.shape)
        return np.select([objects, kinds == 2], [self.object_id, self.structure_id], regions)

    def _kinds(self, photo: np.ndarray) -> np.ndarray:
        """(H, W): 0 for a texture, 1 for an object and 2 for what may be either."""
        patches = pooled_alone(patch_tokens(photo, self.method.device)).cpu().numpy()
        chances = softmax(NAMES.fits(patches), axis=2)
        shares = np.stack([chances[..., kind == KINDS].sum(2) for kind in (Kind.TEXTURE, Kind.OBJECT, Kind.AMBIGUOUS)])
        return winners(fitted(torch.from_numpy(shares), photo), photo.shape)

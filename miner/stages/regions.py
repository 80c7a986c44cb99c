"""Stage 1: from a mask to its components and its numbered regions."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from detecture.miner.classes import ClassTable, Kind
from detecture.miner.imaging.rejection import Reason, Unusable

from .components import Components, find_components
from .recipe import Recipe, RegionRule
from .void import close_seams, patch_area


class Regions(NamedTuple):
    components: Components
    kinds: np.ndarray  # (C,): the kind of each component
    class_ids: list[int]  # region k is class class_ids[k − 1]
    classes: ClassTable
    recipe: Recipe

    def patch_area(self) -> int:
        """The pixels of void that count as objects."""
        side = self._patch_side()
        return patch_area(self.components, self.kinds == Kind.VOID.value, side) if side else 0

    def label_map(self) -> np.ndarray:
        """(H, W) uint8: region k has value k. It is painted only for the scenes that are kept."""
        labels = self.components.paint(_label_components(self.components, self.class_ids, self.recipe.regions))
        if side := self._patch_side():
            close_seams(labels, self.components, self.kinds == Kind.VOID.value, side)
        return labels

    def reassigned(self) -> list[dict[str, Any]]:
        """The scores table's column of this name: each class's pixels that lie in a region of another class."""
        labels, ids = _label_components(self.components, self.class_ids, self.recipe.regions), self.components.classes
        pixels = np.bincount(ids, self.components.areas * (labels > 0))
        return [
            {"class_id": id_, "class_name": self.classes.by_id[id_].name, "pixels": int(pixels[id_])}
            for id_ in pixels.nonzero()[0].tolist()
            if id_ not in self.class_ids
        ]

    def _patch_side(self) -> int | None:
        """None if the recipe leaves void alone, or there is none."""
        if self.recipe.patch_pixels is None or 0 not in self.kinds.tobytes():  # the fastest search, for so few
            return None
        shape = self.components.shape
        return min(self.recipe.scaled(self.recipe.patch_pixels, shape), max(shape) + 1)


def find_regions(mask: np.ndarray, classes: ClassTable, recipe: Recipe) -> Regions:
    """For an (H, W) mask of uint8 or uint16 class ids."""
    components = find_components(mask, classes.kinds, recipe.connectivity)
    kinds = classes.kinds[components.classes]
    if kinds.max() == Kind.UNKNOWN.value:
        unknown = np.unique(components.classes[kinds == Kind.UNKNOWN]).tolist()
        raise Unusable(Reason.UNKNOWN_CLASS, _name_unknown(unknown, classes))
    return Regions(components, kinds, _choose_regions(components, classes.kinds, recipe.regions), classes, recipe)


def _choose_regions(components: Components, kinds: np.ndarray, rule: RegionRule) -> list[int]:
    """The class ids of the regions, in the order of their labels: by falling area, then by id."""
    size = components.shape[0] * components.shape[1]
    class_areas = np.bincount(components.classes, components.areas)
    present = class_areas.nonzero()[0]
    ranked = sorted(zip((-class_areas[present]).tolist(), present.tolist(), kinds[present].tolist(), strict=True))
    chosen = [id_ for area, id_, kind in ranked if kind == Kind.TEXTURE and -area / size >= rule.least_fraction]
    return chosen[: rule.most]


def _label_components(components: Components, chosen: list[int], rule: RegionRule) -> np.ndarray:
    """(C,) uint8 labels: the chosen classes, and the small texture components that touch them."""
    label_of_class = np.zeros(int(components.classes.max()) + 1, np.uint8)
    label_of_class[chosen] = range(1, len(chosen) + 1)
    labels = label_of_class[components.classes]  # (C,)

    size = components.shape[0] * components.shape[1]
    loose = (labels == 0) & (components.areas / size < rule.least_fraction)
    return _join_loose(labels, loose, components.contacts)


@njit(cache=True, nogil=True)
def _join_loose(labels: np.ndarray, loose: np.ndarray, contacts: np.ndarray) -> np.ndarray:
    """Each loose component takes the label with which it has the longest boundary, and the lower one in a tie."""
    joined, longest = labels.copy(), np.zeros(len(labels), np.int32)
    for label in range(1, labels.max() + 1):
        shared = np.zeros(len(labels), np.int32)
        for first, second, length in contacts:
            for one, other in ((first, second), (second, first)):
                if loose[one] and labels[other] == label:
                    shared[one] += length
                    if shared[one] > longest[one]:
                        joined[one], longest[one] = label, shared[one]
    return joined


def _name_unknown(ids: list[int], classes: ClassTable) -> str:
    causes = [
        f"class {id_} ({classes.by_id[id_].name}) has no kind" if id_ in classes.by_id else f"no class has id {id_}"
        for id_ in ids[:5]
    ]
    return "; ".join(causes) + (f"; and {len(ids) - 5} more" if len(ids) > 5 else "")

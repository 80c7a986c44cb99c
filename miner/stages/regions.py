"""Stage 1: from a mask to its components and its numbered regions."""

from typing import NamedTuple

import numpy as np

from detecture.miner.classes import ClassTable, Kind
from detecture.miner.imaging.rejection import Reason, Unusable

from .components import Components, find_components
from .recipe import Recipe, RegionRule


class Regions(NamedTuple):
    components: Components
    kinds: np.ndarray  # (C,): the kind of each component
    class_ids: list[int]  # region k is class class_ids[k − 1]
    rule: RegionRule

    def label_map(self) -> np.ndarray:
        """(H, W) uint8: region k has value k. It is painted only for the scenes that are kept."""
        return _label_regions(self.components, self.class_ids, self.rule)


def find_regions(mask: np.ndarray, classes: ClassTable, recipe: Recipe) -> Regions:
    """For an (H, W) mask of uint8 or uint16 class ids."""
    components = find_components(mask, classes.kinds, recipe.connectivity)
    kinds = classes.kinds[components.classes]
    if kinds.max() == Kind.UNKNOWN.value:
        unknown = np.unique(components.classes[kinds == Kind.UNKNOWN]).tolist()
        raise Unusable(Reason.UNKNOWN_CLASS, _name_unknown(unknown, classes))
    return Regions(components, kinds, _choose_regions(components, classes.kinds, recipe.regions), recipe.regions)


def _choose_regions(components: Components, kinds: np.ndarray, rule: RegionRule) -> list[int]:
    """The class ids of the regions, in the order of their labels: by falling area, then by id."""
    size = components.shape[0] * components.shape[1]
    class_areas = np.bincount(components.classes, components.areas)
    present = class_areas.nonzero()[0]
    ranked = sorted(zip((-class_areas[present]).tolist(), present.tolist(), kinds[present].tolist(), strict=True))
    chosen = [id_ for area, id_, kind in ranked if kind == Kind.TEXTURE and -area / size >= rule.least_fraction]
    return chosen[: rule.most]


def _label_regions(components: Components, chosen: list[int], rule: RegionRule) -> np.ndarray:
    """The (H, W) uint8 label map: the chosen classes, and the small texture components that touch them."""
    label_of_class = np.zeros(int(components.classes.max()) + 1, np.uint8)
    label_of_class[chosen] = range(1, len(chosen) + 1)
    labels = label_of_class[components.classes]  # (C,)

    size = components.shape[0] * components.shape[1]
    loose = (labels == 0) & (components.areas / size < rule.least_fraction)
    first, second, lengths = components.contacts.T
    shared = np.zeros((len(labels), len(chosen) + 1), np.int32)  # (C, 1 + regions)
    for one, other in ((first, second), (second, first)):
        joins = loose[one] & (labels[other] > 0)
        np.add.at(shared, (one[joins], labels[other[joins]]), lengths[joins])
    # argmax takes the lower label in a tie, and 0 for a component that touches no region.
    return components.paint(np.where(loose, shared.argmax(axis=1), labels).astype(np.uint8))


def _name_unknown(ids: list[int], classes: ClassTable) -> str:
    causes = [
        f"class {id_} ({classes.by_id[id_].name}) has no kind" if id_ in classes.by_id else f"no class has id {id_}"
        for id_ in ids[:5]
    ]
    return "; ".join(causes) + (f"; and {len(ids) - 5} more" if len(ids) > 5 else "")

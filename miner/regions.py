"""Stage 1: from components to numbered regions."""

import numpy as np

from .classes import Kind
from .components import Components
from .recipe import Regions


def choose_regions(components: Components, kinds: np.ndarray, rule: Regions) -> list[int]:
    """The class ids of the regions, in the order of their labels: by falling area, then by id."""
    size = components.shape[0] * components.shape[1]
    class_areas = np.bincount(components.classes, components.areas)
    present = class_areas.nonzero()[0]
    ranked = sorted(zip((-class_areas[present]).tolist(), present.tolist(), kinds[present].tolist(), strict=True))
    chosen = [id_ for area, id_, kind in ranked if kind == Kind.TEXTURE and -area / size >= rule.least_fraction]
    return chosen[: rule.most]


def label_regions(components: Components, chosen: list[int], rule: Regions) -> np.ndarray:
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

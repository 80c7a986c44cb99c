"""Stage 2: what is measured on a mask."""

from typing import NamedTuple

import numpy as np

from detecture.miner.classes import Kind

from .components import Components, shared_boundaries
from .recipe import Recipe
from .regions import Regions


class Features(NamedTuple):
    n_units: int  # N
    largest_unit: float  # max r
    median_unit: float  # median r
    tiny_share: float  # φ
    entropy: float  # E
    large_components: int  # L
    strong_boundaries: int  # S
    boundary_length: float  # β
    balance: float  # b
    texture_fraction: float
    object_fraction: float  # with the patches
    ambiguous_fraction: float
    void_fraction: float
    patch_fraction: float  # the void that counts as objects


def measure_features(regions: Regions, recipe: Recipe) -> Features:
    components, kinds = regions.components, regions.kinds
    size = components.shape[0] * components.shape[1]
    labelled = kinds.nonzero()[0]  # void is kind 0
    units = components.areas[labelled]
    if recipe.structure_units == "classes":
        units = np.bincount(components.classes[labelled], units)
        units = units[units > 0]
    void, texture, objects, ambiguous = np.bincount(kinds, components.areas, minlength=4).tolist()
    patches = regions.patch_area()
    return Features(
        *_structure(units / size, recipe.structure.tiny_fraction),
        *_geometry(components, kinds, recipe),
        texture / size,
        (objects + patches) / size,
        ambiguous / size,
        void / size,
        patches / size,
    )


def _structure(fractions: np.ndarray, tiny_fraction: float) -> tuple[int, float, float, float, float]:
    count = len(fractions)
    if count == 0:
        return 0, 0.0, 0.0, 0.0, 0.0
    fractions.sort()
    median = (fractions.item(count // 2) + fractions.item((count - 1) // 2)) / 2
    shares = fractions / fractions.sum()
    entropy = abs(float((shares * np.log2(shares)).sum()))
    return count, fractions.item(-1), median, int(fractions.searchsorted(tiny_fraction)) / count, entropy


def _geometry(components: Components, kinds: np.ndarray, recipe: Recipe) -> tuple[int, int, float, float]:
    height, width = components.shape
    is_large = components.areas / (height * width) >= recipe.geometry.large_fraction
    large = (is_large & (kinds == Kind.TEXTURE.value)).nonzero()[0]
    groups = np.zeros(len(kinds), np.int32)  # each large component on its own, and all others as group 0
    groups[large] = np.arange(1, len(large) + 1)
    shared = shared_boundaries(components.contacts, groups, len(large) + 1)
    between_large = shared[1:, 1:]
    strong = int(np.count_nonzero(between_large >= recipe.scaled(recipe.geometry.strong_pixels, components.shape)))
    boundary = int((shared if recipe.boundary_pairs == "all" else between_large).sum())
    areas = components.areas[large].tolist()
    return len(areas), strong, boundary / (2 * (height + width)), 1 - max(areas) / sum(areas) if areas else 0.0

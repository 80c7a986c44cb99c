"""Stages 1 to 3 for one mask: its score, term by term, and whether it is accepted."""

from typing import Any, NamedTuple

import numpy as np

from .classes import ClassTable, Kind
from .components import Components, find_components
from .features import Features, measure
from .recipe import Recipe
from .regions import choose_regions, label_regions
from .rejection import Reason, Unusable


class Scored(NamedTuple):
    row: dict[str, Any]  # the scores table's columns, less the id
    region_classes: list[int]  # region k is class region_classes[k − 1]
    components: Components
    recipe: Recipe

    def label_map(self) -> np.ndarray:
        """(H, W) uint8: region k has value k."""
        return label_regions(self.components, self.region_classes, self.recipe.regions)


def score_mask(mask: np.ndarray, classes: ClassTable, recipe: Recipe) -> Scored:
    """Score an (H, W) mask of uint8 or uint16 class ids."""
    components = find_components(mask, classes.kinds, recipe.connectivity)
    kinds = classes.kinds[components.classes]
    if kinds.max() == Kind.UNKNOWN.value:
        unknown = np.unique(components.classes[kinds == Kind.UNKNOWN]).tolist()
        raise Unusable(Reason.UNKNOWN_CLASS, _name_unknown(unknown, classes))
    region_classes = choose_regions(components, classes.kinds, recipe.regions)
    row = score_features(measure(components, kinds, recipe), recipe)

    reason = None
    if row["score"] < recipe.accept.threshold:
        reason = Reason.LOW_SCORE
    elif len(region_classes) < recipe.accept.least_regions:
        reason = Reason.TOO_FEW_REGIONS
    row.update(n_regions=len(region_classes), accepted=reason is None, reason=reason)
    return Scored(row, region_classes, components, recipe)


def score_features(features: Features, recipe: Recipe) -> dict[str, Any]:
    """The features, every term, and the three scores that the terms add up to."""
    structure, geometry = _structure_terms(features, recipe), _geometry_terms(features, recipe)
    s_a, s_geom = sum(structure.values()), sum(geometry.values())
    terms = _score_terms(s_a, s_geom, features, recipe)
    score = min(100.0, max(0.0, sum(terms.values())))
    return {"score": score, "s_a": s_a, "s_geom": s_geom, **features._asdict(), **structure, **geometry, **terms}


def _structure_terms(features: Features, recipe: Recipe) -> dict[str, float]:
    rule = recipe.structure
    terms = {
        "a_count": rule.count.rising(features.n_units),
        "a_largest": rule.largest.falling(features.largest_unit),
        "a_median": rule.median.falling(features.median_unit),
        "a_tiny": rule.tiny.rising(features.tiny_share),
        "a_entropy": rule.entropy.rising(features.entropy),
    }
    return terms if features.n_units else dict.fromkeys(terms, 0.0)


def _geometry_terms(features: Features, recipe: Recipe) -> dict[str, float]:
    rule = recipe.geometry
    terms = {
        "g_large": rule.large.rising(features.large_components),
        "g_strong": rule.strong.rising(features.strong_boundaries),
        "g_boundary": rule.boundary.rising(features.boundary_length),
        "g_balance": rule.balance.rising(features.balance),
    }
    terms["g_objects"] = -sum(terms.values()) * min(rule.object_cap, rule.object_slope * features.object_fraction)
    return terms


def _score_terms(s_a: float, s_geom: float, features: Features, recipe: Recipe) -> dict[str, float]:
    rule, large = recipe.score, features.large_components
    fewest, most = rule.ideal_large
    coverage = max(0.0, features.texture_fraction - rule.coverage_from) / (1 - rule.coverage_from)
    return {
        "term_structure": rule.structure_weight * s_a,
        "term_geometry": rule.geometry_weight * s_geom,
        "term_coverage": rule.coverage_bonus * coverage,
        "term_region_count": rule.too_few if large < fewest else rule.too_many if large > most else rule.ideal_count,
        "term_strong_boundary": rule.strong_boundary if features.strong_boundaries else rule.no_strong_boundary,
        "term_objects": rule.objects * max(0.0, features.object_fraction - rule.object_allowance),
        "term_ambiguous": rule.ambiguous * features.ambiguous_fraction,
        "term_clutter": rule.clutter * max(0, large - rule.clutter_from),
    }


def _name_unknown(ids: list[int], classes: ClassTable) -> str:
    causes = [
        f"class {id_} ({classes.by_id[id_].name}) has no kind" if id_ in classes.by_id else f"no class has id {id_}"
        for id_ in ids[:5]
    ]
    return "; ".join(causes) + (f"; and {len(ids) - 5} more" if len(ids) > 5 else "")

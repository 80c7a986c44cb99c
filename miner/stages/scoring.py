"""Stage 3: a scene's score, term by term, and whether it is accepted."""

from typing import Any, NamedTuple

from detecture.miner.imaging.rejection import Reason

from .features import Features
from .recipe import Accept, Recipe
from .regions import Regions


class Scored(NamedTuple):
    row: dict[str, Any]  # the scores table's columns, less the id
    regions: Regions


def score_scene(regions: Regions, features: Features, recipe: Recipe) -> Scored:
    row = _score_features(features, recipe)
    reason = shortfall(row["score"], len(regions.class_ids), recipe.accept)
    row.update(n_regions=len(regions.class_ids), accepted=reason is None, reason=reason)
    return Scored(row, regions)


def shortfall(score: float, n_regions: int, accept: Accept) -> Reason | None:
    """Why a scene is not accepted, if it is not."""
    if score < accept.threshold:
        return Reason.LOW_SCORE
    return Reason.TOO_FEW_REGIONS if n_regions < accept.least_regions else None


def _score_features(features: Features, recipe: Recipe) -> dict[str, Any]:
    """The features, every term, and the three scores that the terms add up to."""
    structure, geometry = _structure_terms(features, recipe), _geometry_terms(features, recipe)
    s_a, s_geom = sum(structure.values()), sum(geometry.values())
    terms = _score_terms(s_a, s_geom, features, recipe)
    total = sum(terms.values())
    score = _clipped(total)
    penalty = _clipped(total + _patch_points(s_geom - geometry["g_objects"], features, recipe)) - score
    scores = {"score": score, "s_a": s_a, "s_geom": s_geom, "patch_penalty": penalty}
    return {**scores, **features._asdict(), **structure, **geometry, **terms}


def _clipped(points: float) -> float:
    return min(100.0, max(0.0, points))


def _patch_points(undiscounted_geometry: float, features: Features, recipe: Recipe) -> float:
    """What the score would gain if unlabelled patches were not objects."""
    if not features.patch_fraction:
        return 0.0
    with_patches, without = features.object_fraction, features.object_fraction - features.patch_fraction
    discount = _object_discount(with_patches, recipe) - _object_discount(without, recipe)
    term = _object_term(without, recipe) - _object_term(with_patches, recipe)
    return recipe.score.geometry_weight * undiscounted_geometry * discount + term


def _object_discount(fraction: float, recipe: Recipe) -> float:
    return min(recipe.geometry.object_cap, recipe.geometry.object_slope * fraction)


def _object_term(fraction: float, recipe: Recipe) -> float:
    return recipe.score.objects * max(0.0, fraction - recipe.score.object_allowance)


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
    terms["g_objects"] = -sum(terms.values()) * _object_discount(features.object_fraction, recipe)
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
        "term_objects": _object_term(features.object_fraction, recipe),
        "term_ambiguous": rule.ambiguous * features.ambiguous_fraction,
        "term_clutter": rule.clutter * max(0, large - rule.clutter_from),
    }

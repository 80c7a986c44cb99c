"""`explain`: each term of one image's score, with what it was computed from."""

import difflib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from detecture.miner.imaging.rejection import Reason
from detecture.miner.stages.recipe import Accept, Recipe
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError, Region, Run
from detecture.schemas.parquet import Row

VOID_COLUMNS = ("score", "patch_penalty", "void_fraction", "n_regions")


class Term(NamedTuple):
    name: str
    basis: str
    points: float


@dataclass(frozen=True)
class Explanation:
    id: str
    verdict: str
    row: Row  # of the scores table
    terms: dict[str, list[Term]]  # for s_a, s_geom and score; none if the image could not be read
    regions: list[Region]


def explain(run: str | Path, id: str) -> Explanation:
    opened = Run(run)
    table = opened.scores()
    ids = table["id"].to_pylist()
    if id not in ids and Path(id).stem in ids:  # a file's name or path, as a shell completes it
        id = Path(id).stem
    if id not in ids:
        alike = [one for one in ids if id.lower() in one.lower()] or difflib.get_close_matches(id, ids[:2000]) or ids
        raise DetectureError(f"{run} has no image {id}. Its ids look like {alike[0]}.")
    row = table.slice(ids.index(id), 1).to_pylist()[0]
    recipe = Recipe.model_validate(opened.info.recipe)
    samples = opened.all_samples(pictures=False) if row["accepted"] and not opened.score_only else ()
    regions = next((sample.regions for sample in samples if sample.id == id), [])
    return Explanation(id, verdict(row, recipe), row, terms_of(row, recipe), regions)


def verdict(row: Row, recipe: Recipe) -> str:
    """One sentence on why an image was accepted or not."""
    score, threshold = row["score"], recipe.accept.threshold
    if row["accepted"]:
        return f"Accepted: {score:.2f} reaches the threshold of {threshold:g}, with {row['n_regions']} regions."
    if row["reason"] == Reason.TOO_FEW_REGIONS:
        return f"Rejected: it has {row['n_regions']} of the {recipe.accept.least_regions} regions needed."
    if row["reason"] != Reason.LOW_SCORE:
        return f"Not scored ({row['reason']}): {row['detail']}."
    worst = min(terms_of(row, recipe)["score"], key=lambda term: term.points)
    cause = f" The largest penalty is {worst.name}, at {worst.points:.1f}." if worst.points < 0 else ""
    if (row.get("patch_penalty") or 0) >= 0.05:
        cause += f" Unlabelled patches cover {row['patch_fraction']:.1%} and cost {row['patch_penalty']:.1f} points."
    return f"Rejected: {score:.2f} is {threshold - score:.2f} below the threshold of {threshold:g}.{cause}"


def note_on_void(scores: pa.Table, accept: Accept) -> str | None:
    """For a run's summary: what unlabelled pixels cost it. `scores` needs only `VOID_COLUMNS`."""
    score, penalty, void, n_regions = (scores[name].to_numpy() for name in VOID_COLUMNS)  # NaN where not scored
    reached = (score + penalty >= accept.threshold) & (n_regions >= accept.least_regions)
    if lost := int((reached & (score < accept.threshold)).sum()):
        return (
            f"Unlabelled patches count as objects, which rejected {counted(lost, 'scene')}. "
            "If they are background or missing data in this corpus, mine it with --recipe paper."
        )
    if not reached.any() and (void > 0.5).sum() > (void <= 0.5).sum():
        return (
            "Most masks are more than half unlabelled, and a score needs textures that are labelled up to where they "
            "meet. If the background is a texture, give it that kind in --classes; or else use the source photos."
        )
    return None


def terms_of(row: Row, recipe: Recipe) -> dict[str, list[Term]]:
    """The terms that add up to s_a, to s_geom and to the score."""
    if row["score"] is None:
        return {}

    def term(column: str, name: str, basis: str) -> Term:
        return Term(name, basis.format(**row), row[column] + 0.0)  # no negative zero

    units, rule = recipe.structure_units, recipe.score
    unlabelled, objects = f", {_void_fraction(row):.1%} unlabelled", "{object_fraction:.1%} is objects"
    if row.get("patch_fraction"):
        objects += ", counting {patch_fraction:.1%} in unlabelled patches"
    score = [
        term("term_structure", "mask structure", f"{rule.structure_weight:g} × s_a"),
        term("term_geometry", "boundary geometry", f"{rule.geometry_weight:g} × s_geom"),
        term("term_coverage", "texture coverage", "{texture_fraction:.1%} is texture" + unlabelled),
        term("term_region_count", "region count", "{large_components} large"),
        term("term_strong_boundary", "strong boundary", "{strong_boundaries} strong"),
        term("term_objects", "objects", objects),
        term("term_ambiguous", "ambiguous area", "{ambiguous_fraction:.1%} is ambiguous"),
        term("term_clutter", "clutter", "{large_components} large"),
    ]
    if abs(clipped := row["score"] - sum(one.points for one in score)) > 1e-9:
        score.append(Term("clipping", "to 0..100", clipped))
    return {
        "s_a": [
            term("a_count", "number of units", f"{{n_units}} {units}"),
            term("a_largest", "largest unit", "{largest_unit:.1%} of the image"),
            term("a_median", "median unit", "{median_unit:.2%} of the image"),
            term("a_tiny", "tiny units", "{tiny_share:.0%} of the units"),
            term("a_entropy", "entropy of areas", "{entropy:.2f} bits"),
        ],
        "s_geom": [
            term("g_large", "large components", "{large_components} large"),
            term("g_strong", "strong boundaries", "{strong_boundaries} strong"),
            term("g_boundary", "boundary length", "{boundary_length:.2f} × the perimeter"),
            term("g_balance", "balance", "{balance:.2f}"),
            term("g_objects", "object discount", objects),
        ],
        "score": score,
    }


def _void_fraction(row: Row) -> float:
    """From the other fractions, as rows of version 1 have no column for it."""
    counted_as_labelled = row["texture_fraction"] + row["object_fraction"] + row["ambiguous_fraction"]
    return max(0.0, 1 - counted_as_labelled + (row.get("patch_fraction") or 0))

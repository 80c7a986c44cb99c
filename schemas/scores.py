"""The table with a row for every source image."""

import pyarrow as pa

from .tables import INTEGER, REAL, TEXT

FEATURES = {
    "n_units": INTEGER,
    "largest_unit": REAL,
    "median_unit": REAL,
    "tiny_share": REAL,
    "entropy": REAL,
    "large_components": INTEGER,
    "strong_boundaries": INTEGER,
    "boundary_length": REAL,
    "balance": REAL,
    "texture_fraction": REAL,
    "object_fraction": REAL,  # with `patch_fraction`
    "ambiguous_fraction": REAL,
    "void_fraction": REAL,
    "patch_fraction": REAL,  # the void that counts as objects
}
STRUCTURE_TERMS = ("a_count", "a_largest", "a_median", "a_tiny", "a_entropy")  # add up to s_a
GEOMETRY_TERMS = ("g_large", "g_strong", "g_boundary", "g_balance", "g_objects")  # add up to s_geom
SCORE_TERMS = (  # add up to the score, before it is clipped to 0..100
    "term_structure",
    "term_geometry",
    "term_coverage",
    "term_region_count",
    "term_strong_boundary",
    "term_objects",
    "term_ambiguous",
    "term_clutter",
)

SCORES_SCHEMA = pa.schema(
    {"id": TEXT, "score": REAL, "s_a": REAL, "s_geom": REAL, "n_regions": INTEGER}
    | {"accepted": pa.bool_(), "reason": TEXT, "detail": TEXT}
    | FEATURES
    | dict.fromkeys(STRUCTURE_TERMS + GEOMETRY_TERMS + SCORE_TERMS, REAL)
    | {"patch_penalty": REAL}  # what the score would gain if unlabelled patches were not objects
    | {"reassigned": pa.list_(pa.struct({"class_id": INTEGER, "class_name": TEXT, "pixels": INTEGER}))}
)

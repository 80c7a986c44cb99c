"""The Parquet schema of every stored table."""

import json
from typing import Any

import pyarrow as pa

from .records import Sample

TEXT, INTEGER, REAL = pa.string(), pa.int64(), pa.float64()
IMAGE = pa.struct({"bytes": pa.binary(), "path": TEXT})
PICTURES = ("image", "label_map")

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
    "object_fraction": REAL,
    "ambiguous_fraction": REAL,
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

SCORES = pa.schema(
    {"id": TEXT, "score": REAL, "s_a": REAL, "s_geom": REAL, "n_regions": INTEGER}
    | {"accepted": pa.bool_(), "reason": TEXT, "detail": TEXT}
    | FEATURES
    | dict.fromkeys(STRUCTURE_TERMS + GEOMETRY_TERMS + SCORE_TERMS, REAL)
)

_PARTS = {"name": TEXT, "appearance": TEXT, "position": TEXT}
_REGION = {"label": INTEGER, "class_id": INTEGER, "class_name": TEXT, "area": INTEGER, "area_fraction": REAL}
_JOINED_REGION = _REGION | {"description": TEXT, **_PARTS, "annotator": TEXT, "distinctness": REAL, "mixture": REAL}
_KEY = {"id": TEXT, "digest": TEXT}
_SAMPLE = {"id": TEXT, "base_id": TEXT, "score": REAL, "image": IMAGE, "label_map": IMAGE}
_SAMPLE |= {"width": INTEGER, "height": INTEGER, "digest": TEXT}
_TAGS = {"tags": pa.list_(TEXT)}


def _with_pictures(columns: dict[str, pa.DataType]) -> pa.Schema:
    """A schema whose pictures `datasets` decodes: without this metadata they load as dictionaries."""
    features = {name: {"_type": "Image"} for name in PICTURES if name in columns}
    return pa.schema(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


SAMPLES = _with_pictures(_SAMPLE | {"regions": pa.list_(pa.struct(_REGION))})
ANNOTATIONS = pa.schema(
    _KEY | {"annotator": TEXT, "descriptions": pa.list_(pa.struct(_PARTS))} | _TAGS | {"problem": TEXT}
)
DECISIONS = pa.schema(_KEY | {"dropped": pa.bool_(), "edits": pa.list_(pa.struct({"label": INTEGER, **_PARTS}))})
CHECKS = pa.schema(_KEY | {"distinctness": pa.list_(REAL), "mixture": pa.list_(REAL)} | _TAGS)


def export_schema(images: bool) -> pa.Schema:
    columns = _SAMPLE | {"regions": pa.list_(pa.struct(_JOINED_REGION))} | _TAGS | {"labelled_by": TEXT}
    return _with_pictures({name: kind for name, kind in columns.items() if images or name != "image"})


def sample_to_row(sample: Sample) -> dict[str, Any]:
    return sample.model_dump() | {name: {"bytes": getattr(sample, name), "path": None} for name in PICTURES}


def sample_from_row(row: dict[str, Any]) -> Sample:
    return Sample(**row | {name: row[name]["bytes"] for name in PICTURES if name in row})

"""The Parquet schemas of samples, and of what annotators and checks add to them."""

import json
from typing import Any

import pyarrow as pa

from .records import Sample

TEXT, INTEGER, REAL = pa.string(), pa.int64(), pa.float64()
IMAGE = pa.struct({"bytes": pa.binary(), "path": TEXT})
PICTURES = ("image", "label_map")

PARTS = {"name": TEXT, "appearance": TEXT, "position": TEXT}
REGION = {"label": INTEGER, "class_id": INTEGER, "class_name": TEXT, "area": INTEGER, "area_fraction": REAL}
KEY = {"id": TEXT, "digest": TEXT}
SAMPLE = {"id": TEXT, "base_id": TEXT, "score": REAL, "image": IMAGE, "label_map": IMAGE}
SAMPLE |= {"width": INTEGER, "height": INTEGER, "digest": TEXT}
TAGS = {"tags": pa.list_(TEXT)}


def with_pictures(columns: dict[str, pa.DataType]) -> pa.Schema:
    """A schema whose pictures `datasets` decodes: without this metadata they load as dictionaries."""
    features = {name: {"_type": "Image"} for name in PICTURES if name in columns}
    return pa.schema(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


SAMPLES = with_pictures(SAMPLE | {"regions": pa.list_(pa.struct(REGION))})
ANNOTATIONS = pa.schema(
    KEY | {"annotator": TEXT, "descriptions": pa.list_(pa.struct(PARTS))} | TAGS | {"problem": TEXT}
)
CHECKS = pa.schema(KEY | {"distinctness": pa.list_(REAL), "mixture": pa.list_(REAL)} | TAGS)


def sample_to_row(sample: Sample) -> dict[str, Any]:
    return sample.model_dump() | {name: {"bytes": getattr(sample, name), "path": None} for name in PICTURES}


def sample_from_row(row: dict[str, Any]) -> Sample:
    return Sample(**row | {name: row[name]["bytes"] for name in PICTURES if name in row})

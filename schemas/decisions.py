"""What a reviewer decided about a sample, and the sample as it then is."""

import pyarrow as pa

from .base import Record
from .records import Description, Sample
from .tables import INTEGER, KEY, PARTS

EDITED = "review"  # the annotator recorded for a description that was edited on the review page


class Edit(Description):
    label: int


class Decision(Record):
    """A drop holds for the id; all else holds only for the content that was seen."""

    id: str
    digest: str
    dropped: bool = False
    accepted: bool = False  # it is a sample whatever its score
    edits: list[Edit] = []


DECISIONS = pa.schema(
    KEY | {"dropped": pa.bool_(), "accepted": pa.bool_(), "edits": pa.list_(pa.struct({"label": INTEGER, **PARTS}))}
)


def decided(sample: Sample, decision: Decision) -> Sample:
    regions = sample.regions
    if decision.digest == sample.digest:
        edits = {edit.label: Description(**edit.model_dump()) for edit in decision.edits}
        regions = [one.described(edits[one.label], EDITED) if one.label in edits else one for one in regions]
    return sample.replace(regions=regions, dropped=decision.dropped)

"""What a reviewer decided about a sample, and the sample as it then is."""

import pyarrow as pa
from pydantic import AwareDatetime

from .base import Record, digest_of
from .records import Description, Region, Sample
from .tables import INTEGER, KEY, PARTS, TEXT

EDITED = "review"  # the annotator recorded for a description that was edited on the review page


class Edit(Description):
    label: int


class PastDecision(Record):
    """One thing that was decided once. Later decisions are merged against these."""

    subject: str  # dropped, accepted, regions, or the label of a region for its description
    at: AwareDatetime
    value: str  # as JSON


class Decision(Record):
    """A drop holds for the id; all else holds only for the content that was seen. Digest and labels are as mined."""

    id: str
    digest: str
    dropped: bool = False
    accepted: bool = False  # it is a sample whatever its score
    regions: list[int] = []  # for each region its own label, that of the region it joins, or 0; empty if all stay
    edits: list[Edit] = []
    history: list[PastDecision] = []  # oldest first


DECISIONS = pa.schema(
    KEY
    | {"dropped": pa.bool_(), "accepted": pa.bool_(), "regions": pa.list_(INTEGER)}
    | {"edits": pa.list_(pa.struct({"label": INTEGER, **PARTS}))}
    | {"history": pa.list_(pa.struct({"subject": TEXT, "at": pa.timestamp("us", "UTC"), "value": TEXT}))}
)


def decided(sample: Sample, decision: Decision) -> Sample:
    """A mined sample as it was reviewed."""
    sample = sample.replace(dropped=decision.dropped)
    if decision.digest != sample.digest:
        return sample
    edits = {edit.label: Description(**edit.model_dump()) for edit in decision.edits}
    regions = [one.described(edits[one.label], EDITED) if one.label in edits else one for one in sample.regions]
    sample = sample.replace(regions=regions)
    return regrouped(sample, decision.regions) if decision.regions else sample


def regrouped(sample: Sample, targets: list[int]) -> Sample:
    """The sample with region k made part of region `targets[k − 1]`, or of none. What stays keeps its order."""
    new_labels = {old: new for new, old in enumerate(sorted({0, *targets}))}

    def grown(region: Region) -> Region:
        area = sum(one.area for one, target in zip(sample.regions, targets, strict=True) if target == region.label)
        fraction = area / (sample.width * sample.height)
        return region.replace(label=new_labels[region.label], area=area, area_fraction=fraction)

    return sample.replace(
        digest=digest_of(sample.digest.encode(), bytes(targets))[:32],
        regions=[grown(region) for region in sample.regions if region.label in new_labels],
        label_map=sample.label_map and _relabelled(sample.label_map, [new_labels[old] for old in (0, *targets)]),
    )


def _relabelled(label_map: bytes, new_labels: list[int]) -> bytes:
    import imagecodecs
    import numpy as np

    labels = np.array(new_labels, np.uint8)[imagecodecs.png_decode(label_map)]  # (H, W)
    return bytes(imagecodecs.png_encode(labels, level=2, filter=imagecodecs.PNG.FILTER.NONE))

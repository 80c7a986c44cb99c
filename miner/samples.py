"""Between arrays and `Sample` records."""

from collections.abc import Sequence

import numpy as np

from detecture.schemas import Region, Sample
from detecture.schemas.base import digest_of

from .classes import ClassInfo
from .imaging.masks import decode_mask, resize_labels
from .imaging.photos import decode_photo, encode_png


def make_sample(
    id_: str,
    image: bytes,
    labels: np.ndarray,
    classes: Sequence[ClassInfo] = (),
    score: float = 0.0,
    base_id: str | None = None,
) -> Sample:
    """A sample from a stored photo and its (H, W) uint8 label map. `classes`, if known, has one for each region."""
    regions = []
    for label in range(1, int(labels.max()) + 1):
        area = int(np.count_nonzero(labels == label))
        region = Region(label=label, area=area, area_fraction=area / labels.size)
        if classes and (known := classes[label - 1]).name is not None:
            region = region.replace(class_id=known.id, class_name=known.name)
        regions.append(region)
    height, width = labels.shape
    names = repr([width, *(region.class_name for region in regions)])
    return Sample(
        id=id_,
        base_id=base_id or id_,
        score=score,
        digest=digest_of(image, labels.tobytes(), names.encode())[:32],
        width=width,
        height=height,
        image=image,
        label_map=encode_png(labels),
        regions=regions,
    )


def pixels_of(sample: Sample, longest_side: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """A sample's (H, W, 3) uint8 photo and (H, W) uint8 label map, shrunk if need be to `longest_side`."""
    photo = decode_photo(sample.image, longest_side)
    return photo, resize_labels(decode_mask(sample.label_map), photo.shape)

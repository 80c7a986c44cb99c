"""Descriptions for a partition, from the miner's annotators."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from detecture.miner.annotators.base import Annotator
from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.imaging.masks import resize_labels
from detecture.miner.imaging.photos import encode_png
from detecture.miner.samples import make_sample
from detecture.model.methods import textures_found_by
from detecture.model.partition import Method, Partition
from detecture.schemas import Annotation, DetectureError, Sample

from .pictures import LONGEST, scaled


def annotator_for(request: AnnotatorRequest, method: Method, folder: Path | None) -> Annotator | None:
    """Claude keeps its account in `folder`, or with None for as long as the process lives."""
    if request.dry_run and request.kind != "claude":
        raise DetectureError("--dry-run states what Claude would cost, so it needs --annotator claude.")
    if request.kind == "none" or (_is_auto(request) and textures_found_by(method)):
        return None
    return request.build(request.choose(), folder)


def needs_words(partition: Partition, request: AnnotatorRequest, annotator: Annotator) -> bool:
    """`auto` describes regions that have no words, and hides no malformed answer. A named one replaces another's."""
    if _is_auto(request):
        return not partition.described and partition.well_formed is not False
    return any(region.annotator != annotator.name for region in partition.regions)


def sample_of(id_: str, photo: np.ndarray, partition: Partition) -> Sample:
    """What an annotator is given: the pixels of an (H, W, 3) photo, with nothing else from its file.

    Its regions are numbered from 1 with no gap, as a mined sample's are.
    """
    photo, partition = scaled(photo, 1, LONGEST), partition.renumbered()
    sample = make_sample(id_, encode_png(photo), resize_labels(partition.labels, photo.shape))
    return sample.replace(regions=partition.regions)  # a tiny region may vanish at this size, and still needs words


def annotated(partition: Partition, annotation: Annotation) -> Partition:
    """A partition with an annotator's word on it. A failure keeps the text that it would have replaced."""
    if annotation.problem:
        return replace(partition, problem=annotation.problem)
    pairs = zip(partition.regions, annotation.descriptions, strict=True)
    regions = [region.described(description, annotation.annotator) for region, description in pairs]
    return replace(partition, regions=regions, tags=annotation.tags, problem=None)


def _is_auto(request: AnnotatorRequest) -> bool:
    return request.kind == "auto" and not request.names

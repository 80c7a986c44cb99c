"""Descriptions for a partition, from the miner's annotators."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from detecture.miner.annotators import Annotator
from detecture.miner.annotators.choice import build
from detecture.miner.annotators.claude.options import ClaudeOptions
from detecture.miner.masks import resize_labels
from detecture.miner.photos import encode_png
from detecture.miner.samples import make_sample
from detecture.schemas import Annotation, DetectureError, Sample

from .partition import Partition
from .pictures import LONGEST, scaled

ANNOTATORS = ("auto", "vocabulary", "measured", "vlm", "claude")


class Describer:
    """The annotator that was asked for. `auto` is the offline vocabulary, for regions that have no words yet."""

    def __init__(
        self, annotator: str | Annotator, folder: Path, device: str | None = None, claude: ClaudeOptions | None = None
    ) -> None:
        """Claude keeps its ledger in `folder`."""
        self.annotator = _build(annotator, folder, device, claude) if isinstance(annotator, str) else annotator
        self.remote = self.annotator.name.startswith("claude:")
        self._replaces = annotator != "auto"
        if claude and claude.dry_run and not self.remote:
            raise DetectureError("--dry-run states what Claude would cost, so it needs --annotator claude.")

    def wants(self, partition: Partition) -> bool:
        if self._replaces:
            return any(region.annotator != self.annotator.name for region in partition.regions)
        return not partition.described

    def describe(self, photo: np.ndarray, partition: Partition) -> Partition:
        annotations: list[Annotation] = []
        self.annotator.annotate([sample_of("photo", photo, partition)], annotations.append)
        return annotated(partition, annotations[0]) if annotations else partition


def sample_of(id_: str, photo: np.ndarray, partition: Partition) -> Sample:
    """What an annotator is given: the pixels of an (H, W, 3) photo, with nothing else from its file."""
    photo = scaled(photo, 1, LONGEST)
    sample = make_sample(id_, encode_png(photo), resize_labels(partition.labels, photo.shape))
    return sample.replace(regions=partition.regions)  # a tiny region may vanish at this size, and still needs words


def annotated(partition: Partition, annotation: Annotation) -> Partition:
    """A partition with an annotator's word on it. A failure keeps the text that it would have replaced."""
    if annotation.problem:
        return replace(partition, problem=annotation.problem)
    pairs = zip(partition.regions, annotation.descriptions, strict=True)
    regions = [region.described(description, annotation.annotator) for region, description in pairs]
    return replace(partition, regions=regions, tags=annotation.tags, problem=None)


def _build(kind: str, folder: Path, device: str | None, claude: ClaudeOptions | None) -> Annotator:
    if kind not in ANNOTATORS:
        raise DetectureError(f"There is no annotator called {kind}. Choose one of {', '.join(ANNOTATORS)}.")
    if kind in ("claude", "measured"):
        return build(kind, folder, claude)
    if kind == "vlm":
        from .annotators.vlm import VlmAnnotator

        return VlmAnnotator(device=device)
    from .annotators.vocabulary import VocabularyAnnotator

    return VocabularyAnnotator(device)

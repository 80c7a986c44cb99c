"""The offline annotator for regions without class names: SigLIP picks a material and a pattern from a vocabulary."""

import numpy as np
import torch

from detecture.miner.annotators.base import Answer, Samples, Save, annotate_each
from detecture.miner.annotators.measured.annotator import class_name_of, measured_description
from detecture.miner.annotators.measured.looks import SIDE, measure_looks
from detecture.miner.classes import Kind
from detecture.miner.samples import pixels_of
from detecture.model.networks.device import pick_device
from detecture.schemas import Sample

from .crops import inner_rectangle, regions_of
from .embedding import embed_crops, embed_patches, in_scene
from .words import KINDS, NAMES, Name, best_pattern, name_fits

TEXTURE_BONUS = 0.015  # in cosine: a region that is to be described is more likely a surface than a thing


class VocabularyAnnotator:
    name = "vocabulary"

    def __init__(self, device: str | None = None) -> None:
        self.device = pick_device(device)

    def annotate(self, samples: Samples, save: Save) -> None:
        annotate_each(self.describe, self.name, samples, save, threads=1)

    def describe(self, sample: Sample) -> Answer:
        photo, labels = pixels_of(sample, SIDE)
        words = choose_words(photo, labels, len(sample.regions), self.device)
        looks = measure_looks(photo, labels, [region.label for region in sample.regions])
        names = [class_name_of(region) or name.text for region, (name, _) in zip(sample.regions, words, strict=True)]
        return Answer(descriptions=list(map(measured_description, names, looks)))


def build(model: str | None, device: str | None) -> VocabularyAnnotator:
    return VocabularyAnnotator(device)


def choose_words(photo: np.ndarray, labels: np.ndarray, n_regions: int, device: torch.device) -> list[tuple[Name, str]]:
    """A name and a pattern for each region of an (H, W) label map on an (H, W, 3) uint8 photo."""
    regions = regions_of(labels, n_regions)
    patches = embed_patches(photo, device)
    crops = embed_crops([photo[inner_rectangle(region)] for region in regions], device)
    words = []
    for region, alone in zip(regions, crops, strict=True):
        # A crop of a blank wall could be anything, and a patch shows little detail; together they do better.
        among = in_scene(patches, region)
        name = NAMES[(name_fits(0.65 * among + 0.35 * alone) + TEXTURE_BONUS * (KINDS == Kind.TEXTURE)).argmax()]
        words.append((name, best_pattern(alone + 0.5 * among, name)))
    return words

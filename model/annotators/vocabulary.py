"""The offline annotator for regions without class names: SigLIP picks a material and a pattern from a vocabulary."""

import cv2
import numpy as np

from detecture.miner.annotators.base import Answer, Samples, Save, annotate_each
from detecture.miner.annotators.looks import SIDE, Look, measure_looks
from detecture.miner.annotators.measured import told_apart
from detecture.miner.classes import Kind
from detecture.miner.masks import resize_labels
from detecture.miner.photos import shrunk
from detecture.miner.samples import pixels_of
from detecture.model.device import pick_device
from detecture.schemas import Description, Sample

from .crops import inner_rectangle
from .words import KINDS, NAMES, PATTERNS, patch_fits, picture_fits

MOST_WORDS = 15
TEXTURE_BONUS = 0.015  # in cosine: a region that is to be described is more likely a surface than a thing


class VocabularyAnnotator:
    name = "vocabulary"

    def __init__(self, device: str | None = None) -> None:
        self.device = pick_device(device)

    def annotate(self, samples: Samples, save: Save) -> None:
        annotate_each(self.describe, self.name, samples, save, threads=1)

    def describe(self, sample: Sample) -> Answer:
        return Answer(descriptions=self.describe_pixels(*pixels_of(sample, SIDE), len(sample.regions)))

    def describe_pixels(self, photo: np.ndarray, labels: np.ndarray, n_regions: int | None = None) -> list[Description]:
        """A description for each region of an (H, W) label map on an (H, W, 3) uint8 photo."""
        n_regions = int(labels.max()) if n_regions is None else n_regions
        if n_regions == 0:
            return []
        photo = cv2.resize(photo, shrunk((photo.shape[1], photo.shape[0]), SIDE), interpolation=cv2.INTER_AREA)
        labels = resize_labels(labels, photo.shape)
        regions = [labels == label for label in range(1, n_regions + 1)]
        names, patterns = self.fits(photo, regions)
        looks = measure_looks(photo, labels, n_regions)
        return worded([NAMES[i] for i in names.argmax(1)], [PATTERNS[i] for i in patterns.argmax(1)], looks)

    def fits(self, photo: np.ndarray, regions: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """How well each word fits each (H, W) bool region: (regions, names) and (regions, patterns)."""
        regions = [region if region.any() else ~region for region in regions]  # one may vanish at this size
        alone, patterns = picture_fits([photo[inner_rectangle(region)] for region in regions], self.device)
        patches = patch_fits(photo, self.device)
        # A crop of a blank wall could be anything, and a patch of sky takes after the scene; together they do better.
        in_scene = np.stack([np.average(patches, (0, 1), _cover(region, patches.shape) ** 2) for region in regions])
        return (alone + in_scene) / 2 + TEXTURE_BONUS * np.equal(KINDS, Kind.TEXTURE), patterns


def worded(names: list[str], patterns: list[str], looks: list[Look]) -> list[Description]:
    """Descriptions of 10 to 15 words, no two alike even without their names."""
    choices = [_appearances(pattern, look) for pattern, look in zip(patterns, looks, strict=True)]
    # Regions that differ in the shortest wording differ in all, so that one decides who needs telling apart.
    shortest = told_apart(
        [
            Description(name=name, appearance=appearances[-1], position=look.position)
            for name, appearances, look in zip(names, choices, looks, strict=True)
        ]
    )
    return [
        next((longer for words in appearances if _fits(longer := one.replace(appearance=words))), one)
        for one, appearances in zip(shortest, choices, strict=True)
    ]


def _appearances(pattern: str, look: Look) -> list[str]:
    """Ways to say it, from the longest to the shortest."""
    if look.grain is None:  # SigLIP would name a pattern even on a clear sky
        return [look.appearance, f"smooth {look.colour} without grain", f"smooth {look.colour.split()[-1]}"]
    grain = f"{look.grain} {look.direction} grain" if look.direction else f"{look.grain} grain"
    surface = f"{pattern} {look.colour}"
    return [
        f"{surface} with {grain}" if look.contrast == "moderate" else f"{surface} with {look.contrast} {grain}",
        f"{surface} with {grain}",
        f"{surface} surface",
        f"{pattern} {look.colour.split()[-1]}",
    ]


def _fits(description: Description) -> bool:
    return len(description.text.split()) <= MOST_WORDS


def _cover(region: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The share of each cell of an (h, w) grid that a region covers."""
    return cv2.resize(region.astype(np.float32), (shape[1], shape[0]), interpolation=cv2.INTER_AREA)

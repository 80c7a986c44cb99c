"""The offline annotator: a region's class name, and what is measured on its pixels."""

from collections import Counter
from collections.abc import Sequence

from detecture.miner.annotators.base import Answer, Samples, Save, annotate_each, tidy
from detecture.miner.kinds import plain_name
from detecture.miner.samples import pixels_of
from detecture.schemas import Description, Sample

from .looks import SIDE, Look, measure_looks

_RANKS = ("largest", "second largest", "third largest", "fourth largest", "fifth largest", "sixth largest")


class MeasuredAnnotator:
    name = "measured"

    def annotate(self, samples: Samples, save: Save) -> None:
        annotate_each(self.describe, self.name, samples, save)

    def describe(self, sample: Sample) -> Answer:
        looks = measure_looks(*pixels_of(sample, SIDE), len(sample.regions))
        descriptions = [
            tidy(Description(name=_name(region.class_name, look), appearance=look.appearance, position=look.position))
            for region, look in zip(sample.regions, looks, strict=True)
        ]
        return Answer(descriptions=told_apart(descriptions))


def told_apart(descriptions: Sequence[Description]) -> list[Description]:
    """Add its rank by area to each description that would equal another once the names are left out."""
    counts = Counter(description.anchor_free_text for description in descriptions)
    ranks = [*_RANKS, *(f"number {label}" for label in range(len(_RANKS) + 1, len(descriptions) + 1))]
    return [
        one.replace(position=f"{one.position} ({rank} area)") if counts[one.anchor_free_text] > 1 else one
        for one, rank in zip(descriptions, ranks, strict=False)
    ]


def _name(class_name: str | None, look: Look) -> str:
    """The class name as one would say it, or a word for the pattern where there is no class."""
    if name := plain_name(class_name or "").strip(" .;"):
        return name
    if look.grain is None:
        return "plain surface"
    return "streaked surface" if look.direction else "speckled surface" if look.grain == "fine" else "mottled surface"

"""The annotator that needs nothing: a region's class name, and what is measured on its pixels."""

from collections.abc import Iterable

from detecture.miner.annotators.base import Answer, Samples, Save, annotate_each, tidy
from detecture.miner.kinds import plain_name
from detecture.miner.samples import pixels_of
from detecture.schemas import Description, Region, Sample

from .colours import family_of, listed
from .looks import SIDE, Look, measure_looks
from .patterns import PATTERNS, phrase_for

MOST_WORDS = 15


class MeasuredAnnotator:
    name = "measured"

    def annotate(self, samples: Samples, save: Save) -> None:
        annotate_each(self.describe, self.name, samples, save)

    def describe(self, sample: Sample) -> Answer:
        looks = measure_looks(*pixels_of(sample, SIDE), [region.label for region in sample.regions])
        pairs = zip(sample.regions, looks, strict=True)
        return Answer(descriptions=[measured_description(class_name_of(region), look) for region, look in pairs])


def class_name_of(region: Region) -> str:
    """As one would say it; empty if the region has no class."""
    return plain_name(region.class_name or "").strip(" .;")


def measured_description(name: str, look: Look) -> Description:
    """With no name, the region is called after its pattern."""
    phrase = phrase_for(look.pattern, name, listed(look.colours))
    appearances = (phrase.format(colours=colours, way=look.way) for colours in colour_lists(look))
    return first_that_fits(name or PATTERNS[look.pattern].name, appearances, look.position)


def colour_lists(look: Look) -> list[str]:
    """Ways to say the colours, from the longest to the shortest."""
    full, brief = look.colours, list(dict.fromkeys(map(family_of, look.colours)))
    return [listed(colours) for colours in (full, brief, full[:2], brief[:2], full[:1], brief[:1])]


def first_that_fits(name: str, appearances: Iterable[str], position: str) -> Description:
    """The first appearance that keeps a description within `MOST_WORDS`, or else the last."""
    for appearance in appearances:
        description = tidy(Description(name=name, appearance=appearance, position=position))
        if len(description.text.split()) <= MOST_WORDS:
            break
    return description

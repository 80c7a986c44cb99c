"""The offline annotator that knows materials: SigLIP picks a name and a pattern from a vocabulary."""

from collections.abc import Sequence
from pathlib import Path

from detecture.miner.annotators.base import Answer, Samples, Save, annotate_each
from detecture.miner.annotators.measured.annotator import (
    class_name_of,
    colour_lists,
    first_that_fits,
    measured_description,
)
from detecture.miner.annotators.measured.colours import listed
from detecture.miner.annotators.measured.looks import SIDE, Look, measure_looks
from detecture.miner.annotators.measured.patterns import LINED
from detecture.miner.samples import pixels_of
from detecture.model.networks.device import cores_left_to_torch, pick_device
from detecture.schemas import Description, Sample
from detecture.schemas.base import digest_of

from .embedding import Seen, embed_regions
from .name_lists import checked_names, read_names
from .naming import View, name_from_list, name_from_vocabulary, view_of
from .noticed_colours import noticed_colours
from .words import FEELS, GROUP_OF, MARKS, NAMES, PATTERNS, WordList, group_of_class, name_prompts

BLANK = ("plain", "gradient", "unknown")  # SigLIP would name a pattern even on these
PARALLEL = ("banded", "lined", "striped", "grooved", "pleated")  # the patterns whose marks run one way
# In SigLIP's logits. A general pattern needs the least fit. To be said in place of a group's own patterns, it needs a
# clear fit that is not far behind the best name's.
LEAST_FIT, CLEAR_FIT, MOST_BEHIND = 2.6, 4.5, 3.0
TIE = 1.0  # of two patterns that fit within this, one gives the word and the other the marks


class VocabularyAnnotator:
    """`names` are the user's own, to choose from in place of the vocabulary's: a list, or the path of a file."""

    def __init__(self, device: str | None = None, names: Sequence[str] | str | Path | None = None) -> None:
        self.device, self.name, self.names = pick_device(device), "vocabulary", None
        if names is not None:
            own = sorted(read_names(names) if isinstance(names, str | Path) else checked_names(names))
            self.names = WordList(name_prompts(own), shipped=False)
            self.name = f"vocabulary:{digest_of(*map(str.encode, own))[:8]}"

    def annotate(self, samples: Samples, save: Save) -> None:
        annotate_each(self.describe, self.name, samples, save, threads=1)

    @cores_left_to_torch()
    def describe(self, sample: Sample) -> Answer:
        if not sample.regions:
            return Answer(descriptions=[])
        (photo, labels), wanted = pixels_of(sample, SIDE), [region.label for region in sample.regions]
        seen = embed_regions(photo, [labels == label for label in wanted], self.device)
        view, looks = view_of(photo, seen[0].photo), measure_looks(photo, labels, wanted)
        regions = zip(map(class_name_of, sample.regions), seen, looks, strict=True)
        return Answer(descriptions=[self._description(*region, view) for region in regions])

    def _description(self, name: str, seen: Seen, look: Look, view: View) -> Description:
        """`name` is the region's class name, or empty."""
        if not name and self.names:
            name = name_from_list(seen, view, self.names)
        elif not name and not _shows_nothing(look):
            name = name_from_vocabulary(seen, view)
            name = "sky" if name == "clear sky" and look.pattern not in BLANK else name
        if view != "everyday" or look.pattern in (*BLANK, "gloss"):
            return measured_description(name, look)

        fit, group = PATTERNS.best(seen.both)[1], GROUP_OF.get(name) or group_of_class(name)
        own = group.patterns if group else None
        if fit > (max(CLEAR_FIT, NAMES.best(seen.both)[1] - MOST_BEHIND) if own else LEAST_FIT):
            return _close_up(name, group.feels if group else FEELS, seen, look)
        if own:
            return _in_a_scene(name, own.best(seen.both)[0], look)
        return measured_description(name, look)


def build(model: str | None, device: str | None) -> VocabularyAnnotator:
    return VocabularyAnnotator(device, names=model)


def _shows_nothing(look: Look) -> bool:
    """Even black may be the night, a shadow or deep water."""
    vanished = not look.palette
    return vanished or (look.pattern in (*BLANK, "clouds", "matte") and look.colours[0] == "black")


def _close_up(name: str, feels: WordList, seen: Seen, look: Look) -> Description:
    """A material with an evident pattern: "rope, rough braided brown with twisted strands"."""
    fits, colours = PATTERNS.fits(seen.both), noticed_colours(seen.within, look)
    second, first = fits.argsort()[-2:]
    pattern, marks = PATTERNS.words[first], MARKS[PATTERNS.words[second if fits[first] - fits[second] < TIE else first]]
    if look.pattern in ("stripes", "bands") and pattern in PARALLEL:
        marks = f"{look.way} {MARKS[pattern].split()[-1]}"
    # With no name, the marks stand in for one, and there is no telling how it would feel.
    feel, ending = (feels.best(seen.within)[0], f" with {marks}") if name else ("", "")
    appearances = [
        f"{feel} {pattern} {listed(colours)}{ending}",
        f"{feel} {pattern} {listed(colours[:2])}{ending}",
        f"{pattern} {listed(colours[:2])}{ending}",
        f"{feel} {pattern} {listed(colours)}",
        f"{pattern} {listed(colours[:2])}",
        f"{pattern} {colours[0]}",
    ]
    return first_that_fits(name or marks, appearances, look.position)


def _in_a_scene(name: str, pattern: str, look: Look) -> Description:
    """Something that has pattern words of its own: "sea, choppy blue with horizontal lines"."""
    appearances = [f"{pattern} {colours}" for colours in colour_lists(look)]
    lined = [f"{one} with {look.way} lines" for one in appearances[:2]] if look.pattern in LINED else []
    return first_that_fits(name, [*lined, *appearances], look.position)

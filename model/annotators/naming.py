"""A name for a region, or none: a wrong name is worse than plain words for what can be seen."""

from typing import Literal

import numpy as np
from scipy.special import softmax

from detecture.miner.classes import Kind

from .embedding import Seen
from .words import AERIAL, FROM_ABOVE, GROUP_OF, MICROSCOPE, NAMES, PATTERNS, WordList

View = Literal["everyday", "aerial", "microscope"]
# All in SigLIP's logits, but for the chance.
LEAST_CHANCE = 0.5  # that the name is right
PLAIN_TO_SEE = 5.0  # a name that fits this well needs no such chance
LEAST_LEAD = 0.75  # of a name in an aerial view, over the next
MOST_BEHIND = 3.0  # a name, behind a pattern that is plain to see

_GROUPS = list(GROUP_OF.values())
_HEAD_STARTS = np.array([1.2 * group.in_scenes for group in _GROUPS])


def view_of(photo: np.ndarray, embedding: np.ndarray) -> View:
    """Of an (H, W, 3) uint8 photo. Everyday names mislead elsewhere: steel passes for ice, and a lake for the sky."""
    everyday, colourless = NAMES.best(embedding)[1], np.ptp(photo[::4, ::4], axis=2).mean() < 2
    # Micrographs pass for aerial views too, but not the other way round.
    if MICROSCOPE.best(embedding)[1] + 3 * colourless > everyday:
        return "microscope"
    return "aerial" if AERIAL.best(embedding)[1] + 1.5 > everyday else "everyday"


def name_from_vocabulary(seen: Seen, view: View) -> str:
    if view == "microscope":
        return ""
    if view == "aerial":
        fits = FROM_ABOVE.fits(seen.both)
        second, first = np.argsort(fits)[-2:]
        return FROM_ABOVE.words[first] if fits[first] - fits[second] > LEAST_LEAD else ""
    fits = NAMES.fits(seen.apart) + _HEAD_STARTS
    best = int(fits.argmax())
    chances, own, fit = softmax(2 * fits), _GROUPS[best], NAMES.fits(seen.both)[best]
    # The names of a group of scenery or buildings are near synonyms, so the doubt between them does no harm.
    chance = (
        chances[[group is own for group in _GROUPS]].sum()
        if own.in_scenes or own.kind == Kind.AMBIGUOUS
        else chances[best]
    )
    only_a_pattern = PATTERNS.best(seen.both)[1] > max(PLAIN_TO_SEE, fit + MOST_BEHIND)
    return NAMES.words[best] if (chance > LEAST_CHANCE or fit > PLAIN_TO_SEE) and not only_a_pattern else ""


def name_from_list(seen: Seen, view: View, names: WordList) -> str:
    """The user's name that fits best, unless it fits more like the vocabulary's middling name than like its best."""
    (name, fit), others = names.best(seen.apart), NAMES.fits(seen.apart)
    return name if view != "everyday" or fit > (others.max() + np.median(others)) / 2 else ""

"""The measured colours of a material, weighed by what SigLIP notices. It can tell a shadow from a colour."""

import math
from collections import defaultdict

import numpy as np

from detecture.miner.annotators.measured.colours import LEAST_WEIGHT, MANY_COLOURS, MOST_COLOURS, Palette, family_of
from detecture.miner.annotators.measured.looks import Look

from .words import ALSO_CALLED, COLOURS

# In SigLIP's logits.
RENAMING_LEAD = 1.0  # of another word for a colour, over the measured one
MOST_BEHIND = 3.0  # a colour that is mentioned, behind the first
AMPLE = 0.5  # a colour with this much of the first one's weight is mentioned, noticed or not
DRAWN_IN_COLOURS = ("stripes", "bands", "checks", "zigzags", "dots")  # patterns that need less for that


def noticed_colours(seen: np.ndarray, look: Look) -> list[str]:
    """From a region's (C,) embedding and its look. No colour is said that the pixels do not have."""
    fits = dict(zip(COLOURS.words, COLOURS.fits(seen).tolist(), strict=True))
    weights: Palette = defaultdict(float)
    for name, weight in look.palette.items():
        others = [(fits[word] - RENAMING_LEAD, word) for word in ALSO_CALLED.get(name, ())]
        weights[max([(fits[family_of(name)], family_of(name)), *others])[1]] += weight
    scores = {word: fits[word] + math.log(weight) / 1.5 for word, weight in weights.items()}
    least_score = max(scores.values()) - MOST_BEHIND
    least_weight = (LEAST_WEIGHT if look.pattern in DRAWN_IN_COLOURS else AMPLE) * max(weights.values())
    ranked = sorted(scores, key=lambda word: -scores[word])
    colours = [word for word in ranked if scores[word] > least_score or weights[word] > least_weight]
    if len(weights) > MOST_COLOURS and fits[MANY_COLOURS] == max(fits.values()):
        colours.insert(0, MANY_COLOURS)
    return colours[:MOST_COLOURS]

"""Which pattern a region's measurements amount to, and how people say it."""

import re
from typing import NamedTuple

from .detail import Detail

SMOOTH = 0.9  # the contrast below which a surface shows no fine detail


class Wording(NamedTuple):
    name: str  # for a region that has no other
    phrase: str  # with the colours, and the way that its lines run


PATTERNS = {
    "unknown": Wording("small patches", "{colours}"),
    "plain": Wording("flat colour", "smooth even {colours}"),
    "matte": Wording("even colour", "nearly smooth {colours}"),
    "gradient": Wording("soft shading", "smooth gradient of {colours}"),
    "clouds": Wording("cloudy patches", "softly mottled {colours}"),
    "gloss": Wording("gloss", "smooth {colours} with shiny highlights"),
    "stripes": Wording("thin lines", "{way} {colours} stripes"),
    "bands": Wording("bands", "{way} {colours} stripes"),
    "streaks": Wording("streaks", "{colours} with {way} lines"),
    "strands": Wording("strands", "streaked {colours}"),
    "ripples": Wording("wavy lines", "{way} {colours} ripples"),
    "swirls": Wording("swirls", "curving {colours} lines"),
    "zigzags": Wording("chevrons", "{colours} zigzag lines"),
    "checks": Wording("checks", "chequered {colours} squares"),
    "grid": Wording("crossing lines", "{colours} grid"),
    "honeycomb": Wording("hexagons", "{colours} honeycomb"),
    "weave": Wording("fine mesh", "woven {colours}"),
    "dots": Wording("dots", "evenly dotted {colours}"),
    "spots": Wording("round spots", "spotted {colours}"),
    "cracks": Wording("cracks", "cracked {colours}"),
    "web": Wording("fine web", "thin {colours} threads"),
    "speckles": Wording("fine specks", "speckled {colours}"),
    "bumps": Wording("rough relief", "bumpy {colours}"),
    "marks": Wording("scattered marks", "mostly smooth {colours}"),
    "lumps": Wording("round bumps", "knobbly {colours}"),
    "hatching": Wording("criss-cross lines", "rough {colours}"),
    "facets": Wording("angular shapes", "patchy {colours}"),
    "blotches": Wording("blotches", "mottled {colours}"),
}
_ROUGH = {"bumps", "lumps", "hatching", "spots"}
IRREGULAR = _ROUGH | {"speckles", "blotches", "facets", "cracks", "web", "swirls"}
LINED = {"streaks", "strands", "ripples", "stripes", "bands"}
_PLANTS = "trees?|plants?|bush(es)?|hedge|foliage|leaves|palm|forest|vegetation"
_WATERS = "water|sea|lake|river|ocean|pool|waves"
# Some things have their own word for a pattern: how their name ends, a colour they need, the patterns, the phrase.
_OF_THINGS = (
    (_PLANTS, "green", IRREGULAR | {"gloss", "streaks", "strands"}, "leafy {colours}"),
    (_PLANTS, "", IRREGULAR | {"gloss"}, "tangled {colours}"),
    ("grass|field|lawn|meadow", "", IRREGULAR - {"speckles"}, "patchy {colours}"),
    (_WATERS, "", LINED | {"speckles", "swirls", "cracks", "web"}, "rippled {colours}"),
    (_WATERS, "", {"clouds", "matte", "marks"}, "calm {colours}"),
    (_WATERS, "", _ROUGH, "choppy {colours}"),
    ("sky|clouds?", "", IRREGULAR | {"clouds", "gloss", "marks"}, "cloudy {colours}"),
    ("sky|clouds?", "", LINED, "{colours} with streaks of cloud"),
    ("wood|wooden floor|wood floor|wood wall|planks|deck|pier", "", LINED, "planked {colours} with {way} lines"),
    ("rocks?|stone|cliff|mountain", "", _ROUGH | {"cracks", "web", "swirls"}, "rugged {colours}"),
)


def pattern_of(detail: Detail) -> str:
    """A key of `PATTERNS`."""
    if not detail.contrast:
        return "unknown"
    return _on_a_smooth_ground(detail) or _orderly(detail) or _irregular(detail)


def _on_a_smooth_ground(detail: Detail) -> str | None:
    """Smoothness, and the patterns that may show where most of a surface is smooth."""
    fine = max(detail.contrasts[:2])
    straight = detail.one_way > 0.8 and detail.two_ways > 0.83 * detail.one_way
    if straight and detail.contrast > SMOOTH and (detail.repeats or detail.flow > 0.93):
        return "bands" if detail.contrasts[3] > detail.contrasts[1] else "stripes"
    if detail.roundness > 0.5 and abs(detail.skew) > 1 and detail.contrast > 0.7:
        return "dots" if detail.repetition > 0.4 else "spots"
    if detail.skew > 2 and detail.level and detail.contrast > SMOOTH and fine < 1.6 and detail.one_way < 0.3:
        return "gloss"
    if fine < SMOOTH and detail.contrast < 3:
        return "clouds" if max(detail.contrasts[2:]) > 0.6 else "plain"
    return None


def _orderly(detail: Detail) -> str | None:
    """Patterns whose edges run in two, three or one direction, or that repeat."""
    if detail.two_ways > 0.35 and detail.one_way < 0.7 * detail.two_ways and detail.contrast > 1.5:
        even_lines = detail.flow > 0.55 and abs(detail.skew) < 0.25 and detail.roundness < 0.3
        if detail.level and even_lines and detail.repeats:
            return "zigzags"
        if detail.level and detail.roundness > 0.3:
            return "checks"
        return "weave" if detail.repeats and not detail.level else "grid"
    if detail.three_ways > max(0.22, detail.one_way, detail.two_ways) and detail.repetition > 0.2:
        return "honeycomb"
    if detail.one_way > 0.45:
        if detail.repetition > 0.22 and detail.two_ways < 0.85 * detail.one_way:
            return "ripples"
        return "strands" if detail.contrast > 3 and detail.two_ways < 0.55 * detail.one_way else "streaks"
    if detail.repeats:
        return "weave" if not detail.level else "dots" if detail.roundness > 0.4 else "bumps"
    return None


def _irregular(detail: Detail) -> str:
    finest, fine, medium, coarse = detail.contrasts
    if detail.roundness < 0.32 and detail.skew + detail.fine_skew < -0.85 and detail.contrast > 2.9:
        return "cracks"
    if detail.roundness < 0.34 and finest > 2.4 and detail.fine_skew > max(0.9, 4 / finest):
        return "web"
    if detail.flow > 0.72 and detail.roundness < 0.2 and detail.typical > 1.8:
        return "swirls"
    if finest > 1.15 * fine and finest > 1.7 * medium:
        return "speckles" if fine > 1.15 else "matte"
    if detail.typical < min(1.5, 0.55 * detail.contrast):
        return "marks"
    if detail.roundness > 0.42:
        return "lumps"
    if detail.contrast > 2.6:
        return "hatching" if not detail.level and detail.roundness < 0.29 and detail.flow < 0.63 else "bumps"
    return "facets" if detail.flow > 0.52 and finest > 1 and coarse > 1.25 * fine else "blotches"


def phrase_for(pattern: str, name: str, colours: str) -> str:
    """A pattern's phrase, still with its gaps, as it is said of a thing of this name and these colours."""
    for things, colour, patterns, phrase in _OF_THINGS:
        if pattern in patterns and colour in colours and re.search(rf"\b({things})$", name, re.IGNORECASE):
            return phrase
    return PATTERNS[pattern].phrase

"""A surface's main colours, by their everyday names."""

import math
from collections import defaultdict

import numpy as np

MOST_COLOURS = 3
MANY_COLOURS = "multicoloured"
SHADES = 10  # the pixels are split into this many shades at most
SAME_COLOUR = 5  # the distance below which two shades are one colour, whatever their names
LEAST_WEIGHT = 0.2  # of a main colour, against the first
SHADING_WEIGHT = 0.25  # how much a colour counts that may be mere light and shade
Palette = dict[str, float]  # how much each colour strikes the eye, the most striking first
_SCALE = np.array([0.55, 1, 1], np.float32)  # light and shade change a colour less than a tint does

# Upper bound of the CIELAB hue angle -> the name when dark, middling and light.
_HUES = (
    (15, ("dark red", "pink", "pink")),
    (44, ("dark red", "red", "pink")),
    (56, ("dark brown", "reddish brown", "salmon pink")),
    (78, ("dark brown", "brown", "light brown")),
    (97, ("dark brown", "brown", "beige")),
    (110, ("dark green", "olive green", "pale yellow")),
    (180, ("dark green", "green", "light green")),
    (215, ("dark green", "bluish green", "turquoise blue")),
    (302, ("dark blue", "blue", "light blue")),
    (338, ("dark purple", "purple", "light purple")),
    (361, ("dark purple", "pink", "pink")),
)
# The least chroma and lightness, and the span of hues, of colours that are named otherwise when they are strong.
_VIVID = (
    (52, 28, 15, 48, "red"),
    (42, 74, 69, 108, "yellow"),
    (44, 45, 48, 74, "orange"),
    (42, 70, 76, 108, "yellow"),
    (36, 52, 74, 97, "golden yellow"),
    (60, 15, 280, 309, "blue"),  # pure blue has the hue of a purple
)
_RAINBOW = {"red", "orange", "yellow", "green", "blue", "purple", "pink"}
# Beside another colour, these are mostly its light and shade.
_SHADING = {
    "light grey",
    "grey",
    "dark grey",
    "dark brown",
    "dark red",
    "dark purple",
    "beige",
    "light brown",
    "cream",
    "pale yellow",
    "reddish brown",
    "salmon pink",
}
_GREYS = ((26, "black"), (38, "dark grey"), (62, "grey"), (74, "light grey"), (math.inf, "white"))


def colour_name(lightness: float, a: float, b: float) -> str:
    """The name of a CIELAB colour, with lightness from 0 to 100."""
    chroma, hue = math.hypot(a, b), math.degrees(math.atan2(b, a)) % 360
    # Near black and near white a tint counts for little, and a trace of blue or purple is mostly the daylight's.
    # Foliage in shade is dark and dull, and still green to the eye.
    is_extreme = (lightness < 20 and not 103 < hue < 180) or (lightness > 90 and not 200 < hue < 280)
    faintest = 18 if is_extreme else 10 if hue > 250 or lightness > 80 else 8
    if chroma < faintest:
        return next(name for bound, name in _GREYS if lightness < bound)
    if lightness > 82 and chroma < 24 and 60 < hue < 110:
        return "cream"
    if chroma < 22 and 90 < hue < 103:
        hue = 90  # a dull yellow is a brown, where a strong one is an olive
    for least_chroma, least_lightness, start, stop, name in _VIVID:
        if chroma > least_chroma and lightness > least_lightness and start <= hue < stop:
            return name
    dark, middling, light = next(names for bound, names in _HUES if hue < bound)
    if middling == "red" and chroma < (36 if hue > 30 else 18):
        dark, middling = "dark brown", "reddish brown"
    return dark if lightness < 32 else light if lightness > (56 if light == "pink" else 64) else middling


def family_of(name: str) -> str:
    """Blue, for light blue and for dark blue."""
    return name.split()[-1]


def palette_of(pixels: np.ndarray) -> Palette:
    """(N, 3) CIELAB pixels -> their colours, however little there is of each."""
    families: dict[str, list[np.ndarray]] = defaultdict(list)
    for shade in _shades(pixels):
        families[family_of(colour_name(*shade.mean(0)))].append(shade)
    colours: list[np.ndarray] = []
    for family in sorted(map(np.concatenate, families.values()), key=len, reverse=True):
        gaps = [np.linalg.norm((family.mean(0) - colour.mean(0)) * _SCALE) for colour in colours]
        if min(gaps, default=math.inf) < SAME_COLOUR:
            nearest = int(np.argmin(gaps))
            colours[nearest] = np.concatenate([colours[nearest], family])
        else:
            colours.append(family)
    overall = pixels.mean(0)
    weights: Palette = defaultdict(float)
    for colour in colours:
        weights[colour_name(*colour.mean(0))] += _weight(colour, overall) / len(pixels)
    return dict(sorted(weights.items(), key=lambda item: -item[1]))


def without_shade(palette: Palette) -> Palette:
    """For an uneven surface. Where it is green, as foliage is, its black is the shade between the leaves."""
    green = sum(weight for name, weight in palette.items() if family_of(name) == "green")
    if green < LEAST_WEIGHT * max(palette.values()):
        return palette
    return {name: weight for name, weight in palette.items() if name != "black"}


def main_colours(palette: Palette) -> list[str]:
    """The colours that one would mention."""
    least = LEAST_WEIGHT * max(palette.values())
    names: dict[str, str] = {}  # one for each family
    for name, weight in palette.items():
        if weight * (SHADING_WEIGHT if names and name in _SHADING else 1) >= least:
            names.setdefault("black" if name == "dark grey" else family_of(name), name)
    many = len(names.keys() & _RAINBOW) > MOST_COLOURS + 1
    return [MANY_COLOURS] if many else list(names.values())[:MOST_COLOURS]


def listed(colours: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(colours[:-1]), colours[-1]]))


def _weight(colour: np.ndarray, overall: np.ndarray) -> float:
    """A strong colour, or one far from the rest, is noticed in small amounts. A grey is often only a shadow."""
    mean = colour.mean(0)
    chroma, apart = math.hypot(*mean[1:]), float(np.linalg.norm(mean - overall))
    return len(colour) * (0.4 + min(chroma, 50) / 35 + min(apart, 60) / 80)


def _shades(pixels: np.ndarray) -> list[np.ndarray]:
    """The pixels in groups of like colour: the most varied group is halved, again and again."""
    groups, spreads = [pixels], [pixels.var(0) * _SCALE**2]
    while len(groups) < SHADES:
        widest = max(range(len(groups)), key=lambda index: spreads[index].sum() * len(groups[index]))
        if spreads[widest].sum() < 9:
            break
        group, channel = groups.pop(widest), spreads.pop(widest).argmax()
        lower = group[:, channel] < group[:, channel].mean()
        groups += [group[lower], group[~lower]]
        spreads += [half.var(0) * _SCALE**2 for half in groups[-2:]]
    return groups

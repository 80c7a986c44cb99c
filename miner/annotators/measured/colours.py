"""A surface's main colours, by their everyday names."""

import math
from collections import defaultdict

import numpy as np

MOST_COLOURS = 3
MANY_COLOURS = "multicoloured"
SHADES = 10  # the pixels are split into this many shades at most
SAME_COLOUR = 8  # the distance below which two shades are one colour, whatever their names
LEAST_WEIGHT = 0.15  # of a main colour, against the first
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
    (298, ("dark blue", "blue", "light blue")),
    (335, ("dark purple", "purple", "light purple")),
    (361, ("dark purple", "pink", "pink")),
)
# The least chroma and lightness, and the span of hues, of colours that are named otherwise when they are strong.
_VIVID = (
    (45, 28, 15, 48, "red"),
    (44, 45, 48, 74, "orange"),
    (42, 70, 76, 108, "yellow"),
    (36, 52, 74, 97, "golden yellow"),
    (60, 15, 280, 309, "blue"),  # pure blue has the hue of a purple
)
_RAINBOW = {"red", "orange", "yellow", "green", "blue", "purple", "pink"}
_GREYS = ((22, "black"), (36, "dark grey"), (62, "grey"), (74, "light grey"), (math.inf, "white"))


def colour_name(lightness: float, a: float, b: float) -> str:
    """The name of a CIELAB colour, with lightness from 0 to 100."""
    chroma, hue = math.hypot(a, b), math.degrees(math.atan2(b, a)) % 360
    # A trace of blue shows in a light colour, while a trace of purple is mostly the camera's.
    faintest = 13 if hue > 290 else 5.5 if hue > 190 and lightness > 70 else 8
    if chroma < faintest or (lightness < 12 and chroma < 16):
        return next(name for bound, name in _GREYS if lightness < bound)
    if lightness > 82 and chroma < 22 and 60 < hue < 110:
        return "white" if chroma < 12 else "cream"
    if lightness > 92 and chroma < 14:
        return "white"
    for least_chroma, least_lightness, start, stop, name in _VIVID:
        if chroma > least_chroma and lightness > least_lightness and start <= hue < stop:
            return name
    dark, middling, light = next(names for bound, names in _HUES if hue < bound)
    if middling == "red" and chroma < 22 and lightness <= 64:
        dark, middling = "dark brown", "brown"
    return dark if lightness < 32 else light if lightness > 64 else middling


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


def main_colours(palette: Palette) -> list[str]:
    """The colours that one would mention."""
    least = LEAST_WEIGHT * max(palette.values())
    names: dict[str, str] = {}  # one for each family
    for name, weight in palette.items():
        if weight >= least:
            names.setdefault("black" if name == "dark grey" else family_of(name), name)
    many = len(names.keys() & _RAINBOW) > MOST_COLOURS + 1
    return [MANY_COLOURS] if many else list(names.values())[:MOST_COLOURS]


def listed(colours: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(colours[:-1]), colours[-1]]))


def _weight(colour: np.ndarray, overall: np.ndarray) -> float:
    """A strong colour, or one far from the rest, is noticed in small amounts. A grey is often only a shadow."""
    mean = colour.mean(0)
    chroma, apart = math.hypot(*mean[1:]), float(np.linalg.norm(mean - overall))
    return len(colour) * (0.4 + min(chroma, 50) / 50 + min(apart, 60) / 80)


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

"""Everyday names for the colours of surfaces in photos."""

import math

# Upper bound of the CIELAB hue angle -> the name when dark, middling and light.
_HUES = (
    (15, ("dark red", "crimson", "pink")),
    (42, ("dark red", "red", "salmon pink")),
    (56, ("dark reddish brown", "reddish brown", "salmon")),
    (78, ("dark brown", "brown", "tan")),
    (97, ("dark brown", "ochre", "beige")),
    (116, ("dark olive", "olive green", "yellowish green")),
    (172, ("dark green", "green", "light green")),
    (222, ("dark teal", "teal", "turquoise")),
    (301, ("dark blue", "blue", "light blue")),
    (335, ("dark purple", "purple", "lilac")),
    (361, ("dark purple", "magenta", "pink")),
)
_VIVID = ((50, None), (80, "orange"), (106, "yellow"))  # what the browns and beiges become when bright and saturated
_GREYS = ((12, "black"), (35, "dark grey"), (62, "grey"), (88, "light grey"), (101, "white"))
_TINTS = ((40, "pinkish"), (100, "brownish"), (195, "greenish"), (305, "bluish"), (361, "purplish"))


def colour_name(lightness: float, a: float, b: float) -> str:
    """The name of a CIELAB colour, with lightness from 0 to 100."""
    chroma, hue = math.hypot(a, b), math.degrees(math.atan2(b, a)) % 360
    if chroma < 10 or lightness < 7:
        grey = next(name for bound, name in _GREYS if lightness < bound)
        tint = next(name for bound, name in _TINTS if hue < bound)
        if chroma < 5 or grey == "black":
            return grey
        *shade, base = grey.split()
        return "cream" if (tint, grey) == ("brownish", "white") else " ".join([*shade, tint, base])
    if chroma > 52 and lightness > 55 and (vivid := next((name for bound, name in _VIVID if hue < bound), None)):
        return vivid
    dark, middling, light = next(names for bound, names in _HUES if hue < bound)
    if lightness < 33:
        return dark
    if lightness > 64:
        return "golden yellow" if light == "beige" and chroma > 34 else light
    if middling == "ochre" and chroma < 30:
        middling = "brown"
    return f"greyish {middling.split()[-1]}" if chroma < 16 else middling

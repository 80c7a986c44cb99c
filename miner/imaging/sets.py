"""Deep photos of one set share their levels, so that a dark frame among bright ones stays dark."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

from detecture.miner.support.progress import say

from .levels import Levels, levels_of, widest
from .photos import has_deep_values, open_image, read_bands
from .rejection import Unusable
from .tiff import open_tiff

Opener = Callable[[], IO[bytes]]
_PEEKED = 32  # headers, which tell whether a set has deep photos at all
_MEASURED = 256  # photos of each form
_MEASURED_BYTES = 1 << 28


def spread[T](things: Sequence[T], most: int) -> Sequence[T]:
    """At most so many, evenly spaced."""
    return things[:: -(-len(things) // most) or 1]


def levels_of_set(photos: Sequence[Opener]) -> list[Levels | None]:
    """For each photo, what to give `decode_photo`: None unless it is deep."""
    if not any(map(_deep_form, spread(photos, _PEEKED))):
        return [None] * len(photos)
    forms = [_deep_form(photo) for photo in photos]
    alike = defaultdict(list)
    for photo, form in zip(photos, forms, strict=True):
        alike[form].append(photo)
    shared = {form: _shared_levels(group, form) for form, group in alike.items() if form}
    return [shared.get(form or "") for form in forms]


def _deep_form(photo: Opener) -> str | None:
    """Such as "uint16 grey". Photos of one form may come from one camera."""
    with suppress(Unusable, OSError), photo() as file:
        with open_tiff(file) as tiff:
            if tiff:
                return f"{tiff.page.dtype.name} {'colour' if tiff.depth >= 3 else 'grey'}" if tiff.is_deep else None
        with open_image(file) as image:
            if has_deep_values(image):
                return f"{'float32' if image.mode == 'F' else 'uint16'} {'colour' if 'RGB' in image.mode else 'grey'}"
    return None


def _shared_levels(photos: Sequence[Opener], form: str) -> Levels | None:
    measured, size = [], 0
    some = spread(photos, _MEASURED)
    for photo in [one for first in range(16) for one in some[first::16]]:  # spread, however few are read
        with suppress(Unusable, OSError), photo() as file:
            if size < _MEASURED_BYTES and (bands := read_bands(file.read())):
                measured.append(levels_of(bands))
                size += bands.colours.nbytes
    if not measured:
        return None
    levels = widest(measured)
    if any(one.white == 1 for one in measured) and levels.white >= 255:  # floats on two scales: each keeps its own
        return None
    say(f"Photos of the type {form}: {levels.black:g} is taken as black, and {levels.white:g} as white.")
    return levels

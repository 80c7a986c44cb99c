"""Regions drawn for people: outlines that leave the photo's colours alone, and a numbered map beside them."""

from collections.abc import Collection, Mapping

import cv2
import numpy as np
from PIL import Image, ImageDraw

from detecture.miner.imaging.drawing import badge, depth_inside, number_positions, region_colour

Colour = tuple[int, int, int]
FILL = 0.72  # how far a region's colour covers the grey photo beneath it
DARK = (16, 18, 22)


def outlined(photo: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(H, W, 3) photo and (H, W) labels -> the photo with a thin line inside each region's outline, and no more."""
    picture, edge = photo.copy(), _edges(labels, 3) & (labels > 0)
    picture[edge] = _colour_table({})[labels[edge]]
    return picture


def region_map(
    photo: np.ndarray, labels: np.ndarray, colours: Mapping[int, Colour] = {}, hatched: Collection[int] = ()
) -> np.ndarray:
    """(H, W, 3): numbered regions in flat colours over a grey photo, which nobody takes for its own colours.

    The dustbin is dark. `colours` replaces those of the palette.
    """
    table, grey = _colour_table(colours), cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    picture = cv2.addWeighted(grey, 1 - FILL, table[labels], FILL, 0)
    picture[_edges(labels, 2)] = DARK
    if hatched:
        picture[np.isin(labels, list(hatched)) & (np.indices(labels.shape).sum(0) % 12 < 3)] = DARK

    radius = max(9, round(max(labels.shape) / 45))
    canvas, inside = Image.fromarray(picture), number_positions(labels)
    places = badge_places(labels, inside, radius)
    for label, place in places.items():
        ImageDraw.Draw(canvas).line((*inside[label], *place), "white", 2)
    for label, (x, y) in places.items():
        disc = badge(label, radius, colours.get(label))
        canvas.paste(disc, (x - radius, y - radius), disc)
    return np.asarray(canvas)


def badge_places(labels: np.ndarray, inside: Mapping[int, tuple[int, int]], radius: int) -> dict[int, tuple[int, int]]:
    """Each badge's (x, y): `inside` its region if that is wide enough, else at the nearest place that hides nothing."""
    narrow = [label for label, (x, y) in inside.items() if depth_inside(labels == label)[y, x] < 1.25 * radius]
    places, free = {}, (~np.isin(labels, narrow)).view(np.uint8)
    for label in sorted(inside, key=narrow.__contains__):
        places[label] = inside[label]
        if label in narrow and len(room := np.argwhere(depth_inside(free > 0) > radius + 3)[:, ::-1]):
            places[label] = tuple(room[np.square(room - inside[label]).sum(1).argmin()].tolist())
        cv2.circle(free, places[label], radius, (0,), cv2.FILLED)
    return places


def _colour_table(colours: Mapping[int, Colour]) -> np.ndarray:
    return np.array([DARK, *(colours.get(label) or region_colour(label) for label in range(1, 256))], np.uint8)


def _edges(labels: np.ndarray, side: int) -> np.ndarray:
    """(H, W) bool: a line along each boundary, one pixel narrower than `side`."""
    return cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8)) > 0

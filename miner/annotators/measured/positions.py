"""Where each region of a scene lies, in words that no other region of that scene gets."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

GRID = 20  # cells along each side, on which a region is compared with the places
LEAST_INSIDE = 0.6  # a place is said only of a region with this share of its pixels in it
Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the frame
PLACES: dict[str, list[Box]] = {
    "throughout": [(0, 0, 1, 1)],
    "along the top edge": [(0, 0, 1, 0.15)],
    "across the top": [(0, 0, 1, 0.35)],
    "in the upper half": [(0, 0, 1, 0.6)],
    "across the upper middle": [(0, 0.2, 1, 0.5)],
    "across the middle": [(0, 0.3, 1, 0.7)],
    "across the lower middle": [(0, 0.5, 1, 0.8)],
    "in the lower half": [(0, 0.4, 1, 1)],
    "across the bottom": [(0, 0.65, 1, 1)],
    "along the bottom edge": [(0, 0.85, 1, 1)],
    "along the left edge": [(0, 0, 0.15, 1)],
    "down the left side": [(0, 0, 0.35, 1)],
    "in the left half": [(0, 0, 0.6, 1)],
    "down the middle": [(0.3, 0, 0.7, 1)],
    "in the right half": [(0.4, 0, 1, 1)],
    "down the right side": [(0.65, 0, 1, 1)],
    "along the right edge": [(0.85, 0, 1, 1)],
    "in the upper left": [(0, 0, 0.5, 0.5)],
    "in the upper right": [(0.5, 0, 1, 0.5)],
    "in the lower left": [(0, 0.5, 0.5, 1)],
    "in the lower right": [(0.5, 0.5, 1, 1)],
    "in the top-left corner": [(0, 0, 0.25, 0.25)],
    "in the top-right corner": [(0.75, 0, 1, 0.25)],
    "in the bottom-left corner": [(0, 0.75, 0.25, 1)],
    "in the bottom-right corner": [(0.75, 0.75, 1, 1)],
    "at the top": [(0.25, 0, 0.75, 0.35)],
    "at the bottom": [(0.25, 0.65, 0.75, 1)],
    "on the left": [(0, 0.25, 0.35, 0.75)],
    "on the right": [(0.65, 0.25, 1, 0.75)],
    "in the centre": [(0.3, 0.3, 0.7, 0.7)],
    "around the centre": [(0.15, 0.15, 0.85, 0.85)],
    "above the centre": [(0.3, 0.15, 0.7, 0.5)],
    "below the centre": [(0.3, 0.5, 0.7, 0.85)],
    "left of centre": [(0.15, 0.3, 0.5, 0.7)],
    "right of centre": [(0.5, 0.3, 0.85, 0.7)],
    "on both sides": [(0, 0, 0.25, 1), (0.75, 0, 1, 1)],
    "at top and bottom": [(0, 0, 1, 0.25), (0, 0.75, 1, 1)],
    "around the edges": [(0, 0, 0.15, 1), (0.85, 0, 1, 1), (0, 0, 1, 0.15), (0, 0.85, 1, 1)],
}
WHOLE_FRAME = ("throughout", "scattered about", "here and there")  # for regions that all reach everywhere, by area


def positions_of(regions: Sequence[np.ndarray]) -> list[str]:
    """A different position for each (H, W) bool region. The regions that fit a place best choose first."""
    covers = np.array([_cover(region) for region in regions]).reshape(len(regions), GRID * GRID)
    areas, places = covers.sum(1), _place_covers()
    inside = covers @ places.T / np.maximum(areas, 1e-9)[:, None]  # (regions, places)
    fits = np.where(inside >= LEAST_INSIDE, inside * np.sqrt(areas[:, None] / places.sum(1)), 0)
    positions, phrases = [""] * len(regions), list(PLACES)

    everywhere = [index for index in np.argsort(-areas, kind="stable") if areas[index] and not fits[index].argmax()]
    for index in everywhere:
        suitable = WHOLE_FRAME if areas[index] > 0.4 * GRID * GRID else WHOLE_FRAME[1:]
        positions[index] = next((phrase for phrase in suitable if phrase not in positions), "")
    fits[:, 0] = 0
    for index, place in zip(*np.unravel_index(np.argsort(-fits, axis=None), fits.shape), strict=True):
        if not fits[index, place]:
            break
        if not positions[index] and phrases[place] not in positions:
            positions[index] = phrases[place]
    return _numbered([position or _coordinates(region) for position, region in zip(positions, regions, strict=True)])


def _cover(region: np.ndarray) -> np.ndarray:
    return cv2.resize(region.astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)


@cache
def _place_covers() -> np.ndarray:
    covers = np.zeros((len(PLACES), GRID, GRID), np.float32)
    for cover, boxes in zip(covers, PLACES.values(), strict=True):
        for left, top, right, bottom in np.rint(np.array(boxes) * GRID).astype(int):
            cover[top:bottom, left:right] = 1
    return covers.reshape(len(PLACES), -1)


def _coordinates(region: np.ndarray) -> str:
    """For a region whose places are all taken."""
    if not region.any():  # so thin that it vanished at this size
        return "in thin traces"
    down, across = (np.argwhere(region).mean(0) + 0.5) / region.shape
    return f"{across:.0%} across and {down:.0%} down"


def _numbered(positions: list[str]) -> list[str]:
    """Regions that share even their centre are counted off."""
    seen: Counter[str] = Counter()
    numbered = []
    for position in positions:
        seen[position] += 1
        numbered.append(position if seen[position] == 1 else f"{position} ({seen[position]})")
    return numbered

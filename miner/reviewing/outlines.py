"""A label map as paths, from which the page draws the regions as they are dropped and joined."""

from typing import Any

import cv2
import numpy as np

from detecture.miner.imaging.drawing import number_positions
from detecture.miner.imaging.masks import resize_labels
from detecture.miner.imaging.photos import shrunk

TRACED_SIDE = 800
COARSE_SIDE = 96  # enough to find where a number fits in all but thin regions


def outlines_of(labels: np.ndarray, n_regions: int) -> dict[str, Any]:
    """For an (H, W) uint8 label map: each region's SVG path, and its number's (x, y) as shares of the photo."""
    labels = resize_labels(labels, shrunk(labels.shape, TRACED_SIDE))
    coarse = resize_labels(labels, shrunk(labels.shape, COARSE_SIDE))
    guesses = {label: (np.array(place) + 0.5) / coarse.shape[::-1] for label, place in number_positions(coarse).items()}
    paths, numbers = [], []
    for label in range(1, n_regions + 1):
        region = labels == label
        paths.append(_trace(region))
        numbers.append(_inside(region, guesses.get(label)))
    height, width = labels.shape
    return {"size": [max(1, width - 1), max(1, height - 1)], "paths": paths, "numbers": numbers}


def _inside(region: np.ndarray, guess: np.ndarray | None) -> list[float] | None:
    """(H, W) bool -> the guess if it has room around it, or else the region's deepest point."""
    size, room = np.array(region.shape[::-1]), 1 + max(region.shape) // COARSE_SIDE
    if guess is not None:
        x, y = (guess * size).astype(int)
        if region[max(0, y - room) : y + room + 1, max(0, x - room) : x + room + 1].all():
            return guess.round(4).tolist()
    deepest = number_positions(region.view(np.uint8)).get(1)
    return ((np.array(deepest) + 0.5) / size).round(4).tolist() if deepest else None


def _trace(region: np.ndarray) -> str:
    """(H, W) bool -> a path around its pieces and holes, true to within a pixel."""
    contours, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = (cv2.approxPolyDP(contour, 0.9, closed=True).ravel().tolist() for contour in contours)
    return "".join(f"M{' '.join(map(str, points))}z" for points in corners)

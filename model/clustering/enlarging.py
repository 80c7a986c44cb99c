"""From scores on a grid to a label map as large as the photo, with outlines that are sharp at that size."""

from itertools import product

import cv2
import numpy as np
from torch import Tensor

from detecture.model.memory import label_counts
from detecture.model.networks.pixels import enlarged

ALIKE = 30.0  # summed over red, green and blue: a voter that is this much further off counts e times less
REACH = 2  # the voters lie in a square this far to each side
PIXELS_AT_ONCE = 1 << 21


def full_size_labels(scores: Tensor, photo: np.ndarray) -> np.ndarray:
    """(K, h, w) scores and an (H, W, 3) photo -> (H, W) uint8 winners. Past the grid, only outlines cost time."""
    height, width = photo.shape[:2]
    if height * width <= 2 * scores[0].numel():
        return enlarged(scores, photo.shape).max(0).indices.byte().numpy()
    half = cv2.resize(photo, (-(-width // 2), -(-height // 2)), interpolation=cv2.INTER_LINEAR)
    return _doubled(full_size_labels(scores, half), half, photo)


def _doubled(labels: np.ndarray, half: np.ndarray, photo: np.ndarray) -> np.ndarray:
    """The (h, w) labels of a photo at half its size -> (H, W). Near an outline, coarse pixels of like colour vote."""
    size, square = photo.shape[1::-1], np.ones((3, 3), np.uint8)
    doubled, unsure = (
        cv2.resize(one, size, interpolation=cv2.INTER_NEAREST_EXACT)
        for one in (labels, cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, square))
    )
    count, band = int(labels.max()) + 1, max(1, PIXELS_AT_ONCE // size[0])
    for top in range(0, len(photo), band):
        rows, columns = np.divmod(np.flatnonzero(unsure[top : top + band]) + top * size[0], size[0])
        colours, votes = photo[rows, columns].astype(np.int16), np.zeros((len(rows), count), np.float32)
        voters = product(_near(rows, len(photo), len(half)), _near(columns, size[0], half.shape[1]))
        for (y, off_y), (x, off_x) in voters:
            places = y * half.shape[1] + x
            unlike = abs(half.reshape(-1, 3).take(places, 0) - colours) @ np.full(3, 1 / ALIKE, np.float32)
            votes[np.arange(len(rows)), labels.take(places)] += np.exp(-unlike - off_y - off_x)
        doubled[rows, columns] = votes.argmax(1)
    return doubled


def _near(places: np.ndarray, length: int, half_length: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Along one axis: the coarse pixels around each fine one, with the Gaussian cost of their distance."""
    centres = (places + 0.5) * half_length / length - 0.5
    around = (np.floor(centres).astype(int) + step for step in range(1 - REACH, 1 + REACH))
    return [(near.clip(0, half_length - 1), np.square(near - centres, dtype=np.float32) / 3) for near in around]


def by_falling_area(labels: np.ndarray, dustbin: bool = False) -> np.ndarray:
    """(H, W) uint8 labels from 0 on, numbered from 1 with the largest first. If 0 is the `dustbin`, it stays 0."""
    areas = label_counts(labels)[dustbin:]
    ranks = [0] * dustbin + list((-areas).argsort(stable=True).argsort() + 1)
    return cv2.LUT(labels, np.array(ranks).astype(np.uint8))

"""Label maps that other people made, in which any number or colour may stand for a region."""

from collections import Counter
from collections.abc import Sequence

import cv2
import numpy as np

from detecture.miner.imaging.masks import decode_mask_pixels
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.model.memory import label_counts, row_blocks
from detecture.model.partition import MOST_LABELS

ZERO_CHOICE = "Pass --zero-is-region or --zero-is-no-region."


def decode_values(data: bytes) -> np.ndarray:
    """A label picture as (H, W) numbers. Each colour is one number, a grey is its level, and so black is 0."""
    pixels = decode_mask_pixels(data)
    if pixels.ndim == 2:
        return pixels
    if all((rows == rows[..., :1]).all() for rows in row_blocks(pixels)):
        return pixels[..., 0]
    values = np.empty(pixels.shape[:2], np.uint32)
    for rows, colours in zip(row_blocks(values), row_blocks(pixels), strict=True):
        rows[:] = colours @ np.array([1 << 16, 1 << 8, 1], np.uint32)
    return values


def areas_of(values: np.ndarray, most: int = MOST_LABELS) -> dict[int, int]:
    """How many pixels of an (H, W) map hold each value, from the lowest up."""
    areas = Counter[int]()
    for rows in row_blocks(values):
        found, counts = _distinct(rows)
        if whole := len(found) <= most and bool((np.isfinite(found) & (found == np.rint(found))).all()):
            areas.update(dict(zip(map(int, found), counts.tolist(), strict=True)))
        if not whole or len(areas) > most:
            raise Unusable(Reason.UNKNOWN_CLASS, f"not a label map of at most {most} whole numbers")
    return dict(sorted(areas.items()))


def numbered(values: np.ndarray, regions: Sequence[int]) -> np.ndarray:
    """(H, W) numbers -> (H, W) uint8: k where a pixel holds the k-th of the rising `regions`, and 0 elsewhere."""
    if values.dtype == np.uint8:
        return cv2.LUT(values, numbered(np.arange(256)[None], regions))
    labels, wanted = np.zeros(values.shape, np.uint8), np.array(regions, np.int64)
    for out, rows in zip(row_blocks(labels), row_blocks(values), strict=True) if regions else ():
        places = np.searchsorted(wanted[:-1], rows)
        out[:] = np.where(wanted[places] == rows, places + 1, 0)
    return labels


def _distinct(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values and their counts. Bytes are counted several times as fast as they are sorted."""
    if values.dtype != np.uint8:
        return np.unique(values, return_counts=True)
    counts = label_counts(values)
    return counts.nonzero()[0], counts[counts > 0]

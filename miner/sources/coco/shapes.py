"""COCO's polygons and run-length codes, checked and painted. They run down columns, not along rows."""

from typing import Any

import numpy as np
from numba import njit
from pycocotools import mask as coco_mask


def runs_of(segmentation: Any, height: int, width: int) -> list[np.ndarray]:
    """For each part of a shape, the lengths of its runs: outside, inside, outside... Raises `ValueError`."""
    if isinstance(segmentation, dict):
        if segmentation.get("size", [height, width]) != [height, width]:
            raise ValueError(f"its RLE has the size {str(segmentation['size'])[:40]}, not [{height}, {width}]")
        counts = segmentation.get("counts")
        return [_checked(_decoded(counts.encode()) if isinstance(counts, str) else _numbers(counts), height * width)]
    if not isinstance(segmentation, list) or not segmentation:
        raise ValueError("it has no polygon or RLE")
    if not isinstance(segmentation[0], list):  # some tools leave out the level above
        if (numbers := _numbers(segmentation)).sum() == height * width and not (numbers % 1).any():
            return [_checked(numbers, height * width)]
        segmentation = [segmentation]
    polygons = [polygon for polygon in (_polygon(one, height, width) for one in segmentation) if len(polygon) >= 6]
    codes = coco_mask.frPyObjects(polygons, height, width) if polygons else []
    return [_checked(_decoded(code["counts"]), height * width) for code in codes]


@njit(cache=True, nogil=True)
def paint(columns: np.ndarray, runs: np.ndarray, value: int) -> None:
    """Paint checked runs on a mask that is flattened column by column."""
    at = 0
    for number in range(len(runs)):
        if number % 2:
            columns[at : at + runs[number]] = value
        at += runs[number]


def _numbers(values: Any) -> np.ndarray:
    if not isinstance(values, list) or not set(map(type, values)) <= {int, float}:
        raise ValueError("its polygon or RLE is not a list of numbers")
    if not all(abs(value) < 1e12 for value in values):  # nor is NaN
        raise ValueError("its polygon or RLE holds a number out of range")
    return np.array(values, np.float64)


def _polygon(values: Any, height: int, width: int) -> list[float]:
    """pycocotools takes memory for every step along an outline, and trusts its input."""
    numbers = _numbers(values)
    if len(numbers) % 2:
        raise ValueError("its polygon has an odd number of coordinates")
    if len(numbers) and np.abs(numbers).max() > 10 * max(height, width):
        raise ValueError("its polygon reaches far outside the image")
    if np.abs(numbers[2:] - numbers[:-2]).sum() > 1000 * (height + width):
        raise ValueError("its polygon is over 500 times as long as the image's border")
    return numbers.tolist()


def _checked(runs: np.ndarray, size: int) -> np.ndarray:
    whole = runs.astype(np.int64)
    if not len(runs) or runs.min() < 0 or runs.max() > size or whole.sum() != size or (whole != runs).any():
        raise ValueError(f"its RLE does not add up to the image's {size} pixels")
    return whole


def _decoded(text: bytes) -> np.ndarray:
    return _decode(np.frombuffer(text, np.uint8))


@njit(cache=True, nogil=True)
def _decode(text: np.ndarray) -> np.ndarray:
    """A character holds five bits and a flag for more. From the fourth on, a run is told from the one two back."""
    runs, count, value, shift = np.empty(len(text), np.int64), 0, 0, 0
    for character in text:
        bits = int(character) - 48
        if not 0 <= bits < 64 or shift > 30:
            return runs[:0]
        value |= (bits & 31) << shift
        shift += 5
        if not bits & 32:
            value |= -(bits >> 4 & 1) << shift
            runs[count] = value + runs[count - 2] if count > 2 else value
            count, value, shift = count + 1, 0, 0
    return runs[: 0 if shift else count]

"""Working on large maps within little memory, and saying plainly when there is none left."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.schemas import DetectureError

BLOCK = 2**20  # values


def row_blocks(array: np.ndarray) -> list[np.ndarray]:
    """Views of a few rows each. NumPy takes eight bytes a pixel to count or sort, however small the values are."""
    rows = max(1, BLOCK // array.shape[1])
    return [array[top : top + rows] for top in range(0, len(array), rows)]


def label_counts(labels: np.ndarray) -> np.ndarray:
    """(256,) for an (H, W) uint8 map. OpenCV counts in float32, which is exact within a block."""
    counts = (cv2.calcHist([rows], [0], None, [256], [0, 256]).ravel().astype(int) for rows in row_blocks(labels))
    return sum(counts, np.zeros(256, int))


@contextmanager
def plain_full_gpu(mend: str = "Stop what else uses it, or pass --device cpu.") -> Iterator[None]:
    """A full GPU ends the job, since it would be as full for the next photo. Only the text tells it on all devices."""
    try:
        yield
    except RuntimeError as error:
        if re.search(r"(CUDA|HIP|MPS|XPU).{0,20} out of memory|_STATUS_ALLOC_FAILED", str(error)):
            raise DetectureError(f"The GPU has too little free memory. {mend}") from None
        raise


@contextmanager
def within_memory() -> Iterator[None]:
    """For the work on one photo: if it is too much for the machine's memory, that photo alone is `Unusable`."""
    try:
        with plain_full_gpu():
            yield
    except (MemoryError, RuntimeError, cv2.error) as error:
        if isinstance(error, MemoryError) or re.search(
            "can't allocate|not enough memory|Insufficient memory|bad_alloc", str(error)
        ):
            raise Unusable(Reason.TOO_LARGE, "too large for the memory that is free; shrink it, or free some") from None
        raise

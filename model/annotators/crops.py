"""A picture of one region alone, for networks that take no mask."""

import cv2
import numpy as np

GRID = 48  # cells along each side, on which the rectangle is found


def inner_rectangle(region: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns of a large, not too slender rectangle that an (H, W) bool region all but fills."""
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    box = region[top : top + height, left : left + width].astype(np.float32)
    sums = cv2.integral(cv2.resize(box, (GRID, GRID), interpolation=cv2.INTER_AREA))
    start, stop = np.triu_indices(GRID // 2 + 1, 1)
    start, stop = 2 * start, 2 * stop
    strips = sums[stop] - sums[start]
    inside = strips[:, stop] - strips[:, start]  # (row spans, column spans)
    tall, wide = (stop - start)[:, None], (stop - start)[None]
    slender = np.abs(np.log(tall * height / (wide * width)))
    worth = (inside - 6 * (tall * wide - inside)) * np.exp(-0.3 * slender)
    rows, columns = np.unravel_index(worth.argmax(), worth.shape)
    return (
        slice(top + start[rows] * height // GRID, top - (-stop[rows] * height // GRID)),
        slice(left + start[columns] * width // GRID, left - (-stop[columns] * width // GRID)),
    )

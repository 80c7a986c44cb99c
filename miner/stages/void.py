"""Void is of three sorts: a frame round the picture, thick patches, which are unlabelled things, and thin seams."""

import numpy as np
from numba import njit

from .components import Components

_NO_PICTURE = np.zeros((0, 0), bool)


def patch_area(components: Components, is_void: np.ndarray, side: int) -> int:
    """The pixels inside the frame that lie in a square of void with this side. `is_void` is (C,)."""
    return _open(components.run_starts, components.run_components, is_void, components.shape, side, _NO_PICTURE)


def close_seams(labels: np.ndarray, components: Components, is_void: np.ndarray, side: int) -> None:
    """Give each seam pixel of an (H, W) label map the label of the nearest other pixel, which may be 0."""
    seams = components.paint(is_void)
    _open(components.run_starts, components.run_components, is_void, components.shape, side, seams)
    _fill(labels.ravel(), seams.ravel(), components.shape[1], np.empty(np.count_nonzero(seams), np.int32))


@njit(cache=True, nogil=True, inline="always")
def _frame(starts: np.ndarray, run_components: np.ndarray, is_void: np.ndarray, shape: tuple[int, int]) -> tuple:
    """The rows and the columns of void that two opposite edges both have, as in a letterbox or a no-data border."""
    height, width = shape
    if not (is_void[run_components[0]] and is_void[run_components[-1]]):
        return 0, 0
    rows, columns, row = height, width, 0
    for run in range(len(run_components)):
        row += starts[run] == (row + 1) * width
        if not is_void[run_components[run]]:
            rows = min(rows, row, height - 1 - row)
            columns = min(columns, starts[run] - row * width, (row + 1) * width - starts[run + 1])
    return (rows, columns) if rows < height else (0, 0)


@njit(cache=True, nogil=True)
def _open(
    starts: np.ndarray,
    run_components: np.ndarray,
    is_void: np.ndarray,
    shape: tuple[int, int],
    side: int,
    seams: np.ndarray,
) -> int:
    """The area of the morphological opening of the void. Only runs of void that are `side` long are looked into.

    `seams` is empty, or else (H, W) and true on void: the patches and the frame are then struck from it.
    """
    height, width = shape
    top, left = _frame(starts, run_components, is_void, shape)
    top, left = top * (top >= side), left * (left >= side)  # a thin frame is a seam like any other
    if seams.size:
        seams[:top], seams[height - top :], seams[:, :left], seams[:, width - left :] = False, False, False, False
    # For each column: the rows between which `side` pixels from it on are void, and the row up to which it is counted.
    void_from, void_to, counted_to = np.zeros((3, width), np.int32)
    area = 0
    for run in range(len(run_components)):
        if (starts[run + 1] - starts[run]) * is_void[run_components[run]] < side:  # one branch is faster than two
            continue
        row = starts[run] // width
        if not top <= row < height - top:
            continue
        first, end = max(starts[run] - row * width, left), min(starts[run + 1] - row * width, width - left)
        n_corners = max(0, end - first - side + 1)
        tall = _extend(void_from[first:], void_to[first:], n_corners, row, side)
        while tall:  # each stretch of columns at which squares start
            while row + 1 - void_from[first] < side:
                first += 1
            length = tall if first + tall + side - 1 == end else 1
            while length < tall and row + 1 - void_from[first + length] >= side:
                length += 1
            if seams.size:
                for column in range(first, first + length + side - 1):
                    seams[max(row + 1 - side, counted_to[column]) : row + 1, column] = False
            area += _count(counted_to[first : first + length + side - 1], row, side)
            tall, first = tall - length, first + length
    return area


@njit(cache=True, nogil=True, inline="always")
def _extend(void_from: np.ndarray, void_to: np.ndarray, n_columns: int, row: int, side: int) -> int:
    """Add a row to the first columns, and count those that are now `side` tall.

    With no branch and no wider integer, the loop takes eight columns at once.
    """
    tall, now, latest = np.int32(0), np.int32(row), np.int32(row + 1 - side)
    for column in range(n_columns):
        since = max(void_from[column], np.int32(now * (void_to[column] != now)))
        void_from[column], void_to[column] = since, now + 1
        tall = np.int32(tall + (since <= latest))
    return int(tall)


@njit(cache=True, nogil=True, inline="always")
def _count(counted_to: np.ndarray, row: int, side: int) -> int:
    """The pixels of some columns, in the `side` rows up to this one, that were not yet counted."""
    new = 0
    for column in range(len(counted_to)):
        new, counted_to[column] = new + min(side, row + 1 - counted_to[column]), row + 1
    return new


@njit(cache=True, nogil=True)
def _fill(labels: np.ndarray, seams: np.ndarray, width: int, queue: np.ndarray) -> None:
    """Breadth first, from the seams' edges inwards, on flat pictures. `queue` has room for every seam pixel."""
    size, n_queued = len(labels), 0

    def neighbours(pixel: int) -> tuple[int, int, int, int]:
        """The pixel itself stands for one that is off the picture."""
        column = pixel % width
        up, down = pixel - width * (pixel >= width), pixel + width * (pixel + width < size)
        return up, pixel - (column > 0), pixel + (column < width - 1), down

    for pixel in range(size):
        if seams[pixel]:
            for other in neighbours(pixel):
                if not seams[other]:
                    labels[pixel], queue[n_queued] = labels[other], pixel
                    n_queued += 1
                    break
    for pixel in queue[:n_queued]:
        seams[pixel] = False
    done = 0
    while done < n_queued:
        for other in neighbours(queue[done]):
            if seams[other]:
                labels[other], seams[other], queue[n_queued] = labels[queue[done]], False, other
                n_queued += 1
        done += 1

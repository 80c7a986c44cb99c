"""Connected components and their shared boundaries, computed on horizontal runs of equal pixels.

A mask has some sixty times fewer runs than pixels, so only the first and last steps touch pixels at all.
That is over ten times as fast as scikit-image's labelling; see `benchmarks/own_code.py`.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from detecture.miner.classes import Kind
from detecture.miner.imaging.rejection import Reason, Unusable

TEXTURE = int(Kind.TEXTURE)
MAX_RUNS = 16_000_000  # each takes up to some 100 bytes; a drawn mask has thousands
_EXPONENTS = np.zeros(67, np.int64)  # of the powers of two, by their remainder: no two leave the same
_EXPONENTS[[2**exponent % 67 for exponent in range(64)]] = range(64)


class Components(NamedTuple):
    """R runs in reading order, C components and E contacts. A pair of components may have many contacts."""

    shape: tuple[int, int]
    run_starts: np.ndarray  # (R + 1,) index of each run's first pixel in the flat mask, then H·W
    run_components: np.ndarray  # (R,)
    classes: np.ndarray  # (C,)
    areas: np.ndarray  # (C,) pixels
    contacts: np.ndarray  # (E, 3): two texture components, and a length of boundary that they share

    def paint(self, values: np.ndarray) -> np.ndarray:
        """(C,) values, one for each component -> (H, W) picture."""
        return np.repeat(values[self.run_components], np.diff(self.run_starts)).reshape(self.shape)


def find_components(mask: np.ndarray, kinds: np.ndarray, connectivity: int) -> Components:
    """The components of every class in an (H, W) mask of class ids, void included. `kinds` is indexed by id."""
    height, width = mask.shape
    flat = mask.ravel()
    is_start = np.empty(64 * (flat.size // 64 + 1), bool)
    np.not_equal(flat[1:], flat[:-1], out=is_start[1 : flat.size])
    is_start[: flat.size + 1 : width], is_start[flat.size + 1 :] = True, False
    words = np.packbits(is_start, bitorder="little").view("<u8")
    if (n_runs := _count_bits(words) - 1) > MAX_RUNS:
        detail = f"its rows break into {n_runs:,} runs of one class, over the limit of {MAX_RUNS:,}"
        raise Unusable(Reason.TOO_LARGE, f"{detail}; remove its speckle, or cut it into tiles")
    starts = _set_bits(words, n_runs + 1)
    run_classes = flat.take(starts[:-1]).astype(np.uint16)
    return Components((height, width), starts, *_connect(starts, run_classes, kinds, width, connectivity == 8))


@njit(cache=True, nogil=True)
def _count_bits(words: np.ndarray) -> int:
    count = 0
    for word in words:
        while word:  # the compiler makes one instruction of this
            word, count = word & (word - np.uint64(1)), count + 1
    return count


@njit(cache=True, nogil=True)
def _set_bits(words: np.ndarray, count: int) -> np.ndarray:
    """(count,) places of the 1 bits in uint64 words. `np.nonzero` in its place makes scoring 7% slower."""
    places, found = np.empty(count, np.int64), 0
    for at, word in enumerate(words):
        while word:
            rest = word & (word - np.uint64(1))  # without its lowest bit
            places[found] = 64 * at + _EXPONENTS[(word - rest) % np.uint64(67)]
            word, found = rest, found + 1
    return places


@njit(cache=True, nogil=True, inline="always")
def _root(parents: np.ndarray, run: np.uint32) -> np.uint32:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@njit(cache=True, nogil=True)
def _connect(
    starts: np.ndarray, run_classes: np.ndarray, kinds: np.ndarray, width: int, diagonal: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Union-find over runs. Returns `Components`' last four fields. Unsigned indices make it a fifth faster."""
    n_runs, ends = len(run_classes), starts[1:]
    parents = np.empty(n_runs, np.uint32)
    contacts = np.empty((3 * n_runs, 3), np.int32)  # a run has one neighbour to its left, and two above on average
    n_contacts, first_above, row_start = 0, np.uint32(0), 0
    for run in range(n_runs):
        parents[run] = root = np.uint32(run)
        start, end, value = starts[run], ends[run], run_classes[run]
        textured = kinds[value] == TEXTURE
        if start == row_start + width:
            row_start = start
        if textured and start > row_start and kinds[run_classes[run - 1]] == TEXTURE:
            contacts[n_contacts, 0], contacts[n_contacts, 1], contacts[n_contacts, 2] = run - 1, run, 1
            n_contacts += 1
        if row_start == 0:
            continue

        # The stretch of the row above that this run touches.
        left = max(start - diagonal, row_start) - width
        right = min(end + diagonal, row_start + width) - width
        while ends[first_above] <= left:
            first_above = np.uint32(first_above + 1)
        above = first_above
        while starts[above] < right:
            if run_classes[above] == value:
                other = _root(parents, above)
                parents[max(root, other)] = root = min(root, other)
            elif textured and kinds[run_classes[above]] == TEXTURE:
                overlap = min(ends[above], end - width) - max(starts[above], start - width)
                if overlap > 0:
                    contacts[n_contacts, 0], contacts[n_contacts, 1], contacts[n_contacts, 2] = above, run, overlap
                    n_contacts += 1
            above = np.uint32(above + 1)

    # A parent precedes its children, so one pass turns parents into component numbers in place.
    components, n_components = parents, 0
    classes, areas = np.empty(n_runs, np.uint16), np.empty(n_runs, np.int64)
    for run in range(n_runs):
        if parents[run] == run:
            components[run] = n_components
            classes[n_components], areas[n_components] = run_classes[run], 0
            n_components += 1
        else:
            components[run] = components[parents[run]]
        areas[components[run]] += ends[run] - starts[run]
    for contact in range(n_contacts):
        contacts[contact, 0], contacts[contact, 1] = components[contacts[contact, 0]], components[contacts[contact, 1]]
    return components, classes[:n_components], areas[:n_components], contacts[:n_contacts]


@njit(cache=True, nogil=True)
def shared_boundaries(contacts: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """(n_groups, n_groups) boundary between groups of components, each pair counted once, above or on the diagonal.

    `groups` is (C,): each component's group.
    """
    shared = np.zeros((n_groups, n_groups), np.int64)
    for contact in range(len(contacts)):
        a, b = groups[contacts[contact, 0]], groups[contacts[contact, 1]]
        shared[min(a, b), max(a, b)] += contacts[contact, 2]
    return shared

"""How well one label map matches the true one. In both, 0 is no region: the dustbin, or unlabelled pixels."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from detecture.model.memory import row_blocks

BOUNDARY_TOLERANCE = 0.0075  # of the picture's diagonal


class Scores(NamedTuple):
    miou: float  # the paper's: the mean over matched pairs, so missed and surplus regions cost nothing
    piou: float  # the same sum, over the larger count
    ari: float
    boundary_f: float
    count_error: float  # absolute


def score(truth: np.ndarray, predicted: np.ndarray) -> Scores:
    """Every metric, for two (H, W) maps of small whole numbers."""
    return _scores(contingency(truth, predicted), boundary_f(truth, predicted))


def one_region_scores(truth: np.ndarray) -> Scores:
    """Those of the baseline, in which one region covers the photo."""
    table = contingency(truth, np.broadcast_to(np.uint8(1), truth.shape))
    return _scores(table, boundary=float(np.count_nonzero(table) == 1))


def failed_scores(true_count: int) -> Scores:
    """What an image with no prediction counts as."""
    return Scores(0.0, 0.0, 0.0, 0.0, true_count)


def contingency(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """(T + 1, P + 1): how many pixels have each true label and each predicted one."""
    if truth.shape != predicted.shape:
        raise ValueError(f"the label maps have the shapes {truth.shape} and {predicted.shape}")
    rows, columns = int(truth.max()) + 1, int(predicted.max()) + 1
    blocks = zip(row_blocks(truth), row_blocks(predicted), strict=True)
    pairs = (true.astype(np.intp) * columns + found for true, found in blocks)
    return np.sum([np.bincount(block.ravel(), minlength=rows * columns) for block in pairs], 0).reshape(rows, columns)


def matched_pairs(table: np.ndarray) -> list[tuple[int, int, float]]:
    """The one-to-one matching of regions with the greatest total IoU, as (true label, predicted label, IoU)."""
    union = table.sum(1, keepdims=True) + table.sum(0, keepdims=True) - table
    iou = (table / np.maximum(union, 1))[1:, 1:]
    pairs = zip(*linear_sum_assignment(iou, maximize=True), strict=True)
    return [(int(row) + 1, int(column) + 1, float(iou[row, column])) for row, column in pairs if iou[row, column]]


def adjusted_rand(table: np.ndarray) -> float:
    """The adjusted Rand index over all pixels, with 0 as a cluster like any other."""

    def pairs(counts: np.ndarray) -> int:  # Python's integers: products of these overflow 64 bits
        return sum(math.comb(count, 2) for count in counts[counts > 1].tolist())

    both, true, predicted, every = pairs(table), pairs(table.sum(1)), pairs(table.sum(0)), math.comb(table.sum(), 2)
    spread = every * (true + predicted) - 2 * true * predicted
    return 2 * (every * both - true * predicted) / spread if spread else 1.0


def boundary_f(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The harmonic mean of the shares of each map's boundary pixels that lie near the other's."""
    true_edge, predicted_edge = _boundary(truth), _boundary(predicted)
    if not (true_edge.any() and predicted_edge.any()):
        return float(true_edge.any() == predicted_edge.any())
    tolerance = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*truth.shape))

    def share_near(edge: np.ndarray, other: np.ndarray) -> float:
        distance = cv2.distanceTransform((~other).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        return float(np.mean(distance[edge] <= tolerance + 1e-3))

    precision, recall = share_near(predicted_edge, true_edge), share_near(true_edge, predicted_edge)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _scores(table: np.ndarray, boundary: float) -> Scores:
    total = sum(iou for _, _, iou in matched_pairs(table))
    fewer, more = sorted(int(np.count_nonzero(table.sum(axis)[1:])) for axis in (0, 1))
    return Scores(total / max(fewer, 1), total / max(more, 1), adjusted_rand(table), boundary, more - fewer)


def _boundary(labels: np.ndarray) -> np.ndarray:
    """(H, W) bool: the pixels whose label differs from the one to the right or below."""
    edge = np.zeros(labels.shape, bool)
    edge[:, :-1] = labels[:, :-1] != labels[:, 1:]
    edge[:-1] |= labels[:-1] != labels[1:]
    return edge

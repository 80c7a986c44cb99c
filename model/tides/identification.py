"""Stages D and E for one class: which masks are whole instances of it, and how sure that is."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from .proposals import Proposals
from .settings import Settings

INSIDE = 0.75  # the share of a mask from which it lies inside another
# A mask takes in one that lies inside it if it has this share of its score. Less will do if the same points gave both:
# a click on a shirt gives the person too, while a click on a cow seldom gives the herd.
BY_OTHER_POINTS, BY_SAME_POINTS = 0.7, 0.2


def histograms(cover: np.ndarray, scores: np.ndarray, bin_size: float) -> np.ndarray:
    """(M, bins), each summing to 1: the (patches,) scores from 0 to 1 under each of (M, patches) masks."""
    count = round(1 / bin_size)
    counts = cover @ np.eye(count, dtype=np.float32)[np.minimum(scores * count, count - 1).astype(int)]
    return counts / counts.sum(1, keepdims=True)


def io_scores(embeddings: np.ndarray, settings: Settings) -> np.ndarray:
    """(M,): the density at each embedding as a share of the highest, or 0 outside the largest cluster."""
    distances = cdist(embeddings, embeddings)
    density = np.exp(-0.5 * (distances / settings.bandwidth) ** 2).sum(1)
    density /= density.max()
    dense = np.flatnonzero(density >= settings.density_threshold)
    clusters = connected_components(distances[np.ix_(dense, dense)] <= settings.bandwidth)[1]
    largest = dense[clusters == np.bincount(clusters).argmax()]
    return density * np.isin(np.arange(len(density)), largest)


def wholes(scores: np.ndarray, masks: Proposals, nms_threshold: float) -> np.ndarray:
    """(M,) scores, in which no mask is left inside another. A whole's score rises towards that of its best part."""
    areas, overlaps = masks.shared.diagonal(), masks.overlaps
    inside = (masks.shared > INSIDE * areas[:, None]) & (areas[:, None] < areas) & (overlaps < nms_threshold)
    linked = masks.votes / masks.votes.diagonal()[:, None]  # in all three, a row is a part and a column a whole
    needed = BY_OTHER_POINTS + (BY_SAME_POINTS - BY_OTHER_POINTS) * linked
    taken = inside & (scores > needed * scores[:, None])
    raised = np.maximum(scores, scores**0.3 * (taken * scores[:, None]).max(0) ** 0.7)
    return suppressed(raised * ~taken.any(1), np.maximum(overlaps, inside | inside.T), min(nms_threshold, 0.99))


def suppressed(scores: np.ndarray, overlaps: np.ndarray, threshold: float) -> np.ndarray:
    """(M,) scores, with 0 for each mask that overlaps a better one that stays by more than the threshold."""
    kept = np.zeros(len(scores), bool)
    for mask in np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]:
        kept[mask] = not (overlaps[mask, kept] > threshold).any()
    return scores * kept

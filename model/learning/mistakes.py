"""Scoring the examples that are set aside, and drawing what is wrong in them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detecture.miner.imaging.drawing import region_colour
from detecture.miner.imaging.masks import resize_labels
from detecture.model.predicting.maps import DARK
from detecture.model.predicting.pictures import GAP, PAPER, LegendRow, scaled, with_legend

from .classes import LearntClass

SCORED = 1008  # pixels along the side of the part of a large example that is scored
PANEL, LISTED = 500, 24  # pixels; classes in the legend
CAPTION = (
    "From the left: the picture; your labels, dark where there are none; the prediction; and its wrong pixels alone."
)


class Trial(NamedTuple):
    photo: np.ndarray  # (H, W, 3)
    truth: np.ndarray  # (H, W): places among the classes from 1 on, and 0 where unlabelled
    predicted: np.ndarray


def richest_part(photo: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A copy of the square with the most labels of the most classes."""
    tops, lefts = ([*range(0, side - SCORED, SCORED // 2), max(0, side - SCORED)] for side in truth.shape)
    parts = [np.s_[top : top + SCORED, left : left + SCORED] for top in tops for left in lefts]
    best = max(parts, key=lambda part: np.sqrt(np.bincount(truth[part].ravel())[1:]).sum())
    return photo[best].copy(), truth[best].copy()


def class_ious(pairs: Sequence[tuple[np.ndarray, np.ndarray]], classes: int) -> list[float | None]:
    """Over all labelled pixels of (truth, prediction) maps. None for a class that the truth lacks."""
    side = classes + 1
    counts = sum(np.bincount((truth * np.intp(side) + found).ravel(), minlength=side**2) for truth, found in pairs)
    table = np.reshape(counts, (side, side))[1:, 1:]
    totals = zip(table.diagonal().tolist(), table.sum(1).tolist(), table.sum(0).tolist(), strict=True)
    return [round(both / (true + found - both), 4) if true else None for both, true, found in totals]


def draw_mistakes(trials: Sequence[Trial], classes: Sequence[LearntClass], ious: Sequence[float | None]) -> np.ndarray:
    """An RGB picture with a row for each trial, above a legend."""
    colours = np.array([DARK, *(region_colour(one.label) for one in classes)], np.uint8)
    rows = []
    for trial in trials:
        photo = scaled(trial.photo, PANEL, PANEL)
        truth, predicted = (resize_labels(places, photo.shape) for places in (trial.truth, trial.predicted))
        faint = np.broadcast_to(photo.mean(2, keepdims=True) / 3, photo.shape).astype(np.uint8)
        wrong = np.where(((truth > 0) & (truth != predicted))[..., None], colours[predicted], faint)
        row = np.full((len(photo) + GAP, 4 * (PANEL + GAP) - GAP, 3), PAPER, np.uint8)
        for number, panel in enumerate((photo, colours[truth], colours[predicted], wrong)):
            row[:-GAP, number * (PANEL + GAP) :][:, : photo.shape[1]] = panel
        rows.append(row)
    scored = sorted(zip(classes, ious, strict=True), key=lambda pair: -pair[0].pixels)[:LISTED]
    legend = [
        LegendRow(str(one.label), region_colour(one.label), one.name + ("" if iou is None else f": IoU {iou:.2f}"))
        for one, iou in sorted(scored, key=lambda pair: pair[0].label)
    ]
    return with_legend(np.vstack(rows), legend, CAPTION)

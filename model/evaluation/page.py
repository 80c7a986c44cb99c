"""The page of an evaluation: its figures, and its best and worst cases. One file, which needs no network."""

import base64
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import numpy as np

from detecture.miner.imaging.drawing import draw_overlay, region_colour
from detecture.miner.imaging.masks import resize_labels
from detecture.miner.imaging.photos import decode_photo, encode_jpeg
from detecture.miner.imaging.rejection import Unusable
from detecture.model.partition import Partition
from detecture.model.predicting.pictures import scaled

from .cases import Case
from .metrics import contingency, matched_pairs
from .report import TITLES, EvaluationReport, ImageScores, name_of

SHOWN = 8  # at each end
SIDE, TINT, BINS = 420, 0.38, 20


class ScoredCase(NamedTuple):
    row: ImageScores
    case: Case
    partition: Partition | None


class Gallery:
    """Of all the cases that it is shown, it keeps the few with the highest and the lowest pIoU."""

    def __init__(self) -> None:
        self._kept: list[ScoredCase] = []  # from the worst to the best

    def consider(self, row: ImageScores, case: Case, partition: Partition | None) -> None:
        self._kept.append(ScoredCase(row, case, partition))
        self._kept.sort(key=lambda seen: (seen.row.scores["piou"], seen.row.id))
        del self._kept[SHOWN:-SHOWN]

    def ends(self) -> dict[str, list[ScoredCase]]:
        middle = len(self._kept) // 2
        return {"Best": self._kept[middle:][::-1], "Worst": self._kept[:middle]}


def render_page(report: EvaluationReport, rows: Sequence[ImageScores], gallery: Gallery) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(files(__package__).joinpath("page.html.jinja").read_text("utf-8"))
    return template.render(
        report=report,
        data=name_of(report.data),
        titles=TITLES,
        histogram=np.histogram([row.scores["piou"] for row in rows], BINS, (0, 1))[0].tolist(),
        ends={title: [_card(*seen) for seen in end] for title, end in gallery.ends().items() if end},
    )


def _card(row: ImageScores, case: Case, partition: Partition | None) -> dict[str, Any]:
    try:
        photo = scaled(decode_photo(case.image, SIDE), SIDE, SIDE)
    except Unusable:
        photo = scaled(np.full((*case.truth.labels.shape, 3), 128, np.uint8), SIDE, SIDE)
    truth = [(region.label, region.description or region.class_name, None) for region in case.truth.regions]
    panels = [
        {"title": "Photo", "picture": _inline(photo), "legend": []},
        _panel("Truth", photo, case.truth.labels, truth),
    ]
    if partition:
        numbers, ious = _matched_numbers(case.truth.labels, partition.labels)
        legend = sorted(
            (int(numbers[one.label]), one.description, ious.get(one.label, 0.0)) for one in partition.regions
        )
        panels.append(_panel("Prediction", photo, numbers[partition.labels], legend))
    return {"row": row, "panels": panels}


def _matched_numbers(truth: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, dict[int, float]]:
    """For each predicted label, its match's number, so that they share a colour, or else a new one; and the IoUs."""
    table = contingency(truth, predicted)
    pairs, numbers = matched_pairs(table), np.zeros(table.shape[1], int)
    for true_label, label, _ in pairs:
        numbers[label] = true_label
    unmatched = np.flatnonzero(numbers == 0)[1:]
    numbers[unmatched] = len(table) + np.arange(len(unmatched))
    return numbers.clip(max=255).astype(np.uint8), {label: iou for _, label, iou in pairs}


def _panel(
    title: str, photo: np.ndarray, labels: np.ndarray, legend: Sequence[tuple[int, str | None, float | None]]
) -> dict[str, Any]:
    entries = [
        {"label": label, "colour": region_colour(label), "text": text, "iou": iou} for label, text, iou in legend
    ]
    picture = draw_overlay(photo, resize_labels(labels, photo.shape), TINT)
    return {"title": title, "picture": _inline(picture), "legend": entries}


def _inline(picture: np.ndarray) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(picture, 82)).decode()}"

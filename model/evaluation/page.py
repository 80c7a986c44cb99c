"""The page of an evaluation: its figures, and its best and worst cases. One file, which needs no network."""

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from detecture.miner.imaging.drawing import region_colour
from detecture.miner.imaging.masks import resize_labels
from detecture.miner.imaging.photos import decode_photo, encode_jpeg, shrunk
from detecture.miner.imaging.rejection import Unusable
from detecture.model.pages import filled_page
from detecture.model.partition import MOST_LABELS, Partition
from detecture.model.predicting.maps import Colour, region_map
from detecture.model.predicting.pictures import scaled

from .cases import Case
from .metrics import contingency, matched_pairs
from .report import TITLES, EvaluationReport, ImageScores, name_of

SHOWN = 8  # at each end
SIDE, BINS = 420, 20
UNMATCHED = (235, 235, 235)  # no colour of the palette is near it
MISSED, SURPLUS = "missed", "no match"
FOUND = 0.1  # the least IoU of a true region that is not called missed


class LegendEntry(NamedTuple):
    """A region in a panel's legend."""

    label: int
    colour: Colour
    text: str | None
    verdict: str  # its IoU, or what went wrong; or nothing


class ScoredCase(NamedTuple):
    """With its label maps shrunk for showing, since sixteen at full size could fill the memory."""

    row: ImageScores
    photo: np.ndarray
    panels: dict[str, tuple[np.ndarray, list[LegendEntry]]]


class Gallery:
    """Of all the cases that it is shown, it keeps the few with the highest and the lowest leading score."""

    def __init__(self) -> None:
        self._kept: list[ScoredCase] = []  # from the worst to the best

    def consider(self, row: ImageScores, case: Case, partition: Partition | None) -> None:
        if len(self._kept) == 2 * SHOWN and self._kept[SHOWN - 1].row.lead <= row.lead <= self._kept[SHOWN].row.lead:
            return
        self._kept.append(_shown(row, case, partition))
        self._kept.sort(key=lambda seen: _rank(seen.row))
        del self._kept[SHOWN:-SHOWN]

    def ends(self) -> dict[str, list[ScoredCase]]:
        middle = len(self._kept) // 2
        return {"Best": self._kept[middle:][::-1], "Worst": self._kept[:middle]}


def render_page(report: EvaluationReport, rows: Sequence[ImageScores], gallery: Gallery) -> str:
    return filled_page(
        __package__,
        report=report,
        data=name_of(report.data),
        titles={name: TITLES[name] for name in report.scores},
        faults=(MISSED, SURPLUS),
        histogram=np.histogram([min(1, row.lead) for row in rows], BINS, (0, 1))[0].tolist(),
        ends={title: list(map(_card, end)) for title, end in gallery.ends().items() if end},
    )


def _rank(row: ImageScores) -> tuple[float, str]:
    return row.lead, row.id


def _shown(row: ImageScores, case: Case, partition: Partition | None) -> ScoredCase:
    try:
        photo = decode_photo(case.image, SIDE)
    except Unusable, MemoryError:
        height, width = case.truth.labels.shape
        photo = np.full((*shrunk((height, width), SIDE), 3), 128, np.uint8)
    photo = scaled(photo, SIDE, SIDE)
    numbers, ious = _pairing(row, case, partition)

    true = []
    for region in case.truth.regions:
        was_asked = not case.asked or region.label <= len(case.asked)
        colour = region_colour(region.label) if was_asked else UNMATCHED
        verdict = MISSED if was_asked and ious.get(region.label, 0) < FOUND else ""
        true.append(LegendEntry(region.label, colour, region.description or region.class_name, verdict))
    panels = {"Truth": (resize_labels(case.truth.labels, photo.shape), true)}
    if partition:
        predicted = []
        for region in partition.regions:
            iou = ious.get(number := int(numbers[region.label]))
            colour = region_colour(number) if iou else UNMATCHED
            predicted.append(LegendEntry(number, colour, region.description, f"IoU {iou:.2f}" if iou else SURPLUS))
        predicted.sort(key=lambda entry: entry.label)
        panels["Prediction"] = numbers[resize_labels(partition.labels, photo.shape)], predicted
    return ScoredCase(row, photo, panels)


def _pairing(row: ImageScores, case: Case, partition: Partition | None) -> tuple[np.ndarray, dict[int, float]]:
    """For each predicted label its match's number, or else a new one; and the IoU of each true label's match."""
    if case.asked or not partition:
        ious = {label: one.both / one.union for label, one in enumerate(row.names.values(), 1) if one.both}
        return np.arange(MOST_LABELS + 1, dtype=np.uint8), ious
    table = contingency(case.truth.labels, partition.labels)
    pairs, numbers = matched_pairs(table), np.zeros(table.shape[1], int)
    for true_label, label, _ in pairs:
        numbers[label] = true_label
    unmatched = np.flatnonzero(numbers == 0)[1:]
    numbers[unmatched] = len(table) + np.arange(len(unmatched))
    return numbers.clip(max=MOST_LABELS).astype(np.uint8), {label: iou for label, _, iou in pairs}


def _card(seen: ScoredCase) -> dict[str, Any]:
    panels: list[dict[str, Any]] = [{"title": "Photo", "picture": _inline(seen.photo), "legend": []}]
    for title, (labels, legend) in seen.panels.items():
        colours, missed = (
            {one.label: one.colour for one in legend},
            [one.label for one in legend if one.verdict == MISSED],
        )
        panels.append(
            {"title": title, "picture": _inline(region_map(seen.photo, labels, colours, missed)), "legend": legend}
        )
    return {"row": seen.row, "panels": panels}


def _inline(picture: np.ndarray) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(encode_jpeg(picture, 82)).decode()}"

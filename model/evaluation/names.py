"""Scoring by name: label k is right only where the k-th texture truly is. Unlabelled pixels are left out."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from detecture.miner.kinds import name_key, plain_name
from detecture.model.partition import OPENING, Partition
from detecture.schemas import DetectureError
from detecture.schemas.base import Record

from .cases import TRUTH, Case

OTHERS = "other classes"
STRAY = 0.01  # an absent texture that gets less than this share of a photo was rightly left out


class NameAreas(Record):
    """One texture in one image, in shares of its labelled pixels."""

    true: float
    predicted: float
    both: float

    @property
    def union(self) -> float:
        return self.true + self.predicted - self.both


class NameScore(Record):
    """One texture over all the images that were asked for it, each of which weighs the same."""

    iou: float | None  # None if it was neither there nor found
    present: int  # images
    absent: int
    rightly_absent: int  # of those, the images in which it got under `STRAY`


def key_of(text: str) -> str:
    """What a texture and a class must share in order to be the same."""
    return name_key(text).removeprefix(name_key(OPENING) + " ")


def keys_of(name: str) -> list[str]:
    """A class's or a description's own key, and then that of its first words: "road, route" is also road."""
    return [key_of(name), key_of(plain_name(name))]


def by_name(case: Case, textures: Sequence[str]) -> Case:
    """A case whose true label k is its k-th name, and whose next label is all that is labelled otherwise.

    The names are the `textures`, or else the photo's own: each region's class, or failing that its description.
    """
    regions = case.truth.regions
    if not all(region.class_name or region.description for region in regions):
        raise DetectureError(f"The regions of {case.id} have no names to ask for. Give a table of them as --classes.")
    own = (plain_name(one.class_name) if one.class_name else str(one.description) for one in regions)
    names = list(textures or {key_of(name): name for name in own}.values())
    labels, places = np.zeros(256, np.uint8), {key_of(name): label for label, name in enumerate(names, 1)}
    for region in regions:
        keys = keys_of(region.class_name or str(region.description))
        labels[region.label] = next((places[key] for key in keys if key in places), len(names) + 1)
    truth = Partition.asked(labels[case.truth.labels], TRUTH, [*names, OTHERS])
    return case._replace(truth=truth, asked=names)


def name_areas(table: np.ndarray, names: Sequence[str]) -> dict[str, NameAreas]:
    """From the `contingency` of a case by name and its prediction."""
    shares = np.zeros((len(names) + 2, max(len(names) + 1, table.shape[1])))
    shares[1 : len(table), : table.shape[1]] = table[1:] / table[1:].sum()
    return {
        name: NameAreas(true=shares[label].sum(), predicted=shares[:, label].sum(), both=shares[label, label])
        for label, name in enumerate(names, 1)
    }


def name_scores(table: np.ndarray, names: Sequence[str]) -> dict[str, float]:
    """The mean IoU of the names that are there or were found, and the share of labelled pixels that are right."""
    areas = name_areas(table, names).values()
    ious = [one.both / one.union for one in areas if one.union]
    rightly_in_dustbin = table[len(names) + 1 :, 0].sum() / table[1:].sum()
    accuracy = sum(one.both for one in areas) + rightly_in_dustbin
    return {"name_iou": float(np.mean(ious)) if ious else 1.0, "accuracy": float(accuracy)}


def largest_only(table: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """The `contingency` of the baseline: the whole photo is given the name of its largest true region."""
    baseline, largest = np.zeros((len(table), len(names) + 1), table.dtype), 1 + int(table[1:].sum(1).argmax())
    baseline[:, largest if largest <= len(names) else 0] = table.sum(1)
    return baseline


def summed(images: Iterable[dict[str, NameAreas]]) -> dict[str, NameScore]:
    by_texture = defaultdict(list)
    for areas in images:
        for name, one in areas.items():
            by_texture[name].append(one)
    scores = {}
    for name, seen in by_texture.items():
        union, absent = sum(one.union for one in seen), [one for one in seen if not one.true]
        scores[name] = NameScore(
            iou=sum(one.both for one in seen) / union if union else None,
            present=len(seen) - len(absent),
            absent=len(absent),
            rightly_absent=sum(one.predicted < STRAY for one in absent),
        )
    return dict(sorted(scores.items(), key=lambda pair: -pair[1].present))

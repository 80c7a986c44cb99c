"""`--texture` with no checkpoint: how right it is on scenes and on mosaics, and its time against a plain `predict`."""

import argparse
import json
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from detecture.miner import mine
from detecture.miner.classes.ade20k import ade20k_classes
from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.photos import decode_photo
from detecture.miner.kinds import plain_name
from detecture.model import load_method, segment
from detecture.model.asking.method import Asking
from detecture.model.evaluation.metrics import contingency
from detecture.model.evaluation.names import name_scores
from detecture.model.networks.pixels import squash
from detecture.schemas import Run
from detecture.schemas.scenes import Half, half_of

from .measure import DATA, report, run_benchmark, scratch

MOSAIC_SIDE = 384
FIVE = ["sky", "grass", "tree", "rough grey rock", "pale rippled sand at the bottom"]
MATERIALS = ["rust", "snow", "brick wall", "fur", "wood", "marble", "lace", "gravel", "leather", "fire"]


class Question(NamedTuple):
    photo: np.ndarray
    labels: np.ndarray  # k for the k-th text, and 0 where the photo is not labelled
    texts: list[str]
    absent: dict[str, str]  # texts that the photo lacks, by where they were drawn from


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("scenes", "mosaics", "time"), help="one of the three parts")
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    arguments = parser.parse_args()
    if arguments.only in (None, "scenes"):
        score("Scenes", scenes(arguments.half), {"IoU by name": 0.73, "another class, added: under 1%": 0.9})
    if arguments.only in (None, "mosaics"):
        score("Mosaics", mosaics(arguments.half), {"IoU by name": 0.85})
    if arguments.only in (None, "time"):
        against_predict()


def score(title: str, questions: Iterator[Question], targets: dict[str, float]) -> None:
    method, figures = Asking(), defaultdict(list)
    for number, (photo, labels, texts, absent) in enumerate(questions):
        one = number % len(texts)
        asked = [texts, [texts[one]], *(some for text in absent.values() for some in ([text, *texts], [text]))]
        together, alone, *others = method.find_each(photo, asked)
        figures["IoU by name"].append(name_scores(contingency(labels, together.labels), texts)["name_iou"])
        true, found = labels == one + 1, (alone.labels == 1) & (labels > 0)
        figures["IoU of one texture, asked for alone"].append((true & found).sum() / (true | found).sum())
        for source, added, by_itself in zip(absent, others[::2], others[1::2], strict=True):
            figures[f"{source}, added: under 1%"].append((added.labels == 1).mean() < 0.01)
            figures[f"{source}, alone: under 1%"].append((by_itself.labels == 1).mean() < 0.01)
        for region in together.regions:
            inside = labels[(together.labels == region.label) & (labels > 0)]
            level = "0.7 or more" if (region.confidence or 0) >= 0.7 else "under 0.7"
            figures[f"mostly right, at a confidence of {level}"].append(
                2 * (inside == region.label).sum() > inside.size
            )
    for name, values in figures.items():
        report(f"{title}: {name}, of {len(values)}", 100 * float(np.mean(values)), "%", _percent(targets.get(name)))


def scenes(half: Half) -> Iterator[Question]:
    """The absent class is one that is mined elsewhere, and that labels no pixel of this photo, mined or not."""
    with scratch() as folder:
        run = mine("ade20k", root=DATA / "ade20k", out=folder / "run", recipe="paper", annotator="none", workers=1).run
        samples = list(Run(run).samples(True))
    random, classes = np.random.default_rng(0), ade20k_classes().by_id
    mined = {plain_name(region.class_name or "") for sample in samples for region in sample.regions}
    for sample in (one for one in samples if half_of(one.base_id) == half):
        ids = np.unique(Image.open(DATA / "ade20k/annotations/validation" / f"{sample.base_id}.png"))
        lacking = sorted(mined - {plain_name(classes[id_].name or "") for id_ in ids.tolist()})
        absent = {"another class": str(random.choice(lacking)), "another material": str(random.choice(MATERIALS))}
        names = [plain_name(region.class_name or "") for region in sample.regions]
        yield Question(decode_photo(sample.image), decode_mask(sample.label_map), names, absent)


def mosaics(half: Half) -> Iterator[Question]:
    """Each photo lies in one mosaic of three cells, and is asked for in the first person's words."""
    written = json.loads((DATA / "dtd-descriptions.json").read_bytes())
    random = np.random.default_rng(0)
    files = random.permutation([file for file in written if half_of(Path(file).stem) == half]).tolist()
    for start in range(0, len(files) - 2, 3):
        three, cells = files[start : start + 3], _cells(random)
        photos = [squash(decode_photo((DATA / "dtd" / file).read_bytes()), MOSAIC_SIDE) for file in three]
        absent = {"another photo's words": written[files[start - 1]][0]}
        yield Question(np.choose(cells[..., None], photos), cells + 1, [written[file][0] for file in three], absent)


def against_predict() -> None:
    photos = sorted((DATA / "ade20k/images/validation").glob("*.jpg"))[:9]
    methods, seconds = {"Five textures": load_method(textures=FIVE), "Plain": load_method()}, defaultdict(list)
    for photo in photos:
        for name, method in methods.items():
            started = time.perf_counter()
            segment(photo, method=method)
            seconds[name].append(time.perf_counter() - started)
    asked, plain = (statistics.median(seconds[name][1:]) for name in methods)
    report("Five textures: a photo of 512 pixels, after the first", asked, "s")
    report("Five textures against a plain, described prediction", asked / plain, most=1)


def _cells(random: np.random.Generator) -> np.ndarray:
    """The nearest of three random points to each pixel. Each cell has over a fifth of the square."""
    pixels = np.indices((MOSAIC_SIDE, MOSAIC_SIDE)).transpose(1, 2, 0)[:, :, None]
    while True:
        cells = np.square(pixels - random.random((3, 2)) * MOSAIC_SIDE).sum(3).argmin(2)
        if np.bincount(cells.ravel(), minlength=3).min() > cells.size / 5:
            return cells.astype(np.uint8)


def _percent(share: float | None) -> float | None:
    return share and round(100 * share)


if __name__ == "__main__":
    run_benchmark(main)

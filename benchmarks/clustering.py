"""Accuracy and time of clustering beside SAM 2.1's automatic masks, on held-out data and on generated mosaics."""

import argparse
import statistics
import time

import numpy as np
import torch
from torchvision.ops import masks_to_boxes, nms

from detecture.miner import mine
from detecture.miner.imaging.masks import resize_labels
from detecture.model import Method, Partition, evaluate, load_method
from detecture.model.evaluation.metrics import score
from detecture.model.networks.device import pick_device
from detecture.model.networks.loading import SAM2
from detecture.model.networks.pixels import enlarged
from detecture.model.tides.segmenters import load_segmenter

from .measure import DATA, report, run_benchmark, scratch
from .mosaics import mosaic

FIRST_SEED = 1000  # lower ones served for tuning
QUALITY, STABILITY, OVERLAP = 0.8, 0.95, 0.7  # the defaults of SAM 2's own generator
LEAST_REGION = 0.01


class AutomaticMasks:
    """A grid of clicks, and SAM's good masks from the largest down. What they leave is one more region."""

    name, revision, most_regions = "sam", "1", 100

    def __init__(self, points: int) -> None:
        centres = (np.arange(points) + 0.5) / points
        self.points = np.stack(np.meshgrid(centres, centres), 2).reshape(-1, 2)
        self.segmenter = load_segmenter(SAM2, pick_device(None))

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        logits, quality = self.segmenter.segment(photo, self.points)
        logits, quality = logits[quality > QUALITY].float(), quality[quality > QUALITY]
        inner, outer = ((logits > level).sum((1, 2)) for level in (1, -1))
        stable = inner > STABILITY * outer
        logits = logits[stable][nms(masks_to_boxes(logits[stable] > 0), quality[stable], OVERLAP)]
        labels, count = torch.ones(512, 512, dtype=torch.uint8), 1
        for one in logits[(logits > 0).sum((1, 2)).argsort(descending=True)]:
            mask = enlarged(one[None], labels.shape)[0] > 0
            new = mask & (labels == 1)
            if count != k and new.sum() > max(mask.sum() / 2, LEAST_REGION * labels.numel()):
                count += 1
                labels[new] = count
        if (labels == 1).float().mean() < 5 * LEAST_REGION:  # only the gaps between masks are left
            labels[labels == 1] = 0
        return Partition.of(resize_labels(labels.numpy(), photo.shape), self.name)


class Timed:
    """A method that keeps the seconds of each photo."""

    def __init__(self, method: Method) -> None:
        self.method, self.name, self.revision, self.most_regions = method, method.name, method.revision, 32
        self.seconds: list[float] = []

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        started = time.perf_counter()
        partition = self.method.partition(photo, k)
        self.seconds.append(time.perf_counter() - started)
        return partition


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=4, help="photos of each data set")
    parser.add_argument("--points", type=int, default=16, help="clicks along each side; SAM's own default is 32")
    parser.add_argument("--mosaics", type=int, metavar="N", help="in place of all that, ours alone on N mosaics")
    arguments = parser.parse_args()
    if arguments.mosaics:
        on_mosaics(arguments.mosaics)
    else:
        beside_sam(arguments.limit, arguments.points)


def beside_sam(limit: int, points: int) -> None:
    with scratch() as folder:
        scenes = mine("ade20k", root=DATA / "ade20k", out=folder / "ade20k", recipe="paper", annotator="none").run
        methods = [Timed(load_method()), Timed(AutomaticMasks(points))]
        for data in (DATA / "outex", scenes, DATA / "rwtd"):
            for method in methods:
                out = folder / f"{data.name}-{method.name}"
                scores = evaluate(data, method=method, half="held-out", limit=limit, out=out).scores
                for metric in ("piou", "ari"):
                    report(f"{data.name}, {method.name}: {metric}", scores[metric].value, "")
        ours, theirs = (statistics.median(method.seconds) for method in methods)
        report("Clustering: a photo", ours, "s")
        report("SAM's automatic masks: a photo", theirs, "s")
        report("Speed against SAM's automatic masks", theirs / ours, least=2)


def on_mosaics(count: int) -> None:
    method, found = load_method(), dict[int, list[tuple[int, float]]]()
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        photo, truth = mosaic(seed)
        partition = method.partition(photo)
        found.setdefault(int(truth.max()), []).append((len(partition.regions), score(truth, partition.labels).piou))
    for textures, rows in sorted(found.items()):
        regions, piou = np.mean(rows, 0)
        report(f"{textures} textures: regions found", regions, "", most=1 if textures == 1 else None)
        report(f"{textures} textures: pIoU", piou, "")


if __name__ == "__main__":
    run_benchmark(main)

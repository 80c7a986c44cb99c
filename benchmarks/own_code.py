"""What each hand-written routine gains over the library call that would replace it, on one core."""

import time
from collections.abc import Callable

import imagecodecs
import numpy as np
import torch
from skimage.measure import label

from detecture.miner.classes.ade20k import ade20k_classes
from detecture.miner.imaging.flat_png import decode_flat_png
from detecture.miner.imaging.photos import decode_photo
from detecture.miner.stages.components import find_components
from detecture.model.networks.loading import SAM2
from detecture.model.networks.pixels import IMAGENET, normalised, squash
from detecture.model.tides.segmenters import load_segmenter

from .measure import DATA, report, run_benchmark

POINTS = 192  # as many as `instances` sends for one photo


def seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(2):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def on_masks() -> None:
    files = [path.read_bytes() for path in sorted((DATA / "ade20k/annotations/validation").iterdir())]
    ours = seconds(lambda: [decode_flat_png(data) for data in files])
    report(
        "PNG row filter, against libspng", seconds(lambda: list(map(imagecodecs.spng_decode, files))) / ours, least=1.2
    )
    masks, kinds = list(map(decode_flat_png, files)), ade20k_classes().kinds
    ours = seconds(lambda: [find_components(mask, kinds, 4).areas for mask in masks])
    theirs = seconds(lambda: [np.bincount(label(mask, -1, connectivity=1).ravel()) for mask in masks])
    report("Components with contacts, against scikit-image's without", theirs / ours, least=1.2)


@torch.inference_mode()
def on_points() -> None:
    segmenter = load_segmenter(SAM2, torch.device("cpu"))
    photo = squash(decode_photo(min((DATA / "coco/train2017").iterdir()).read_bytes()), segmenter.side)
    points, model = np.random.default_rng(0).random((POINTS, 2)), segmenter.model

    def public() -> None:
        embeddings = model.get_image_embeddings(normalised([photo], IMAGENET, model))
        for places in torch.tensor(points * segmenter.side).float().split(4):
            model(image_embeddings=embeddings, input_points=places[None, :, None])

    ours = seconds(lambda: segmenter.segment(photo, points))
    report(f"SAM 2.1 on {POINTS} points, against transformers' decoder", seconds(public) / ours, least=1.2)


def main() -> None:
    torch.set_num_threads(1)
    on_masks()
    on_points()


if __name__ == "__main__":
    run_benchmark(main)

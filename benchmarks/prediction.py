"""Seconds a photo and peak memory of `predict` with descriptions, from the command line and from Python."""

import argparse
import shutil
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from .measure import DATA, MODEL, report, run_benchmark, scratch, timed

SECONDS, GIGABYTES = 3, 3
LARGE = 6000, 4000
IN_PYTHON = """
import sys, time
from detecture.model import load_method, segment

method, (first, *others) = load_method(), sys.argv[1:]
segment(first, method=method)
started = time.perf_counter()
assert all(segment(photo, method=method).described for photo in others)
print((time.perf_counter() - started) / len(others))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, default=DATA / "ade20k" / "images" / "validation")
    parser.add_argument("--count", type=int, default=5, choices=range(2, 101), metavar="N", help="photos of each size")
    arguments = parser.parse_args()
    sources = sorted(arguments.photos.glob("*.jpg"))[: arguments.count]
    if len(sources) < 2:
        sys.exit(f"{arguments.photos} needs at least two .jpg photos. Name another folder with --photos.")
    with scratch() as folder:
        small = [Path(shutil.copy(source, folder)) for source in sources]
        large = [enlarged(source, folder / f"large-{source.name}") for source in sources]
        timed(MODEL, "predict", small[0], "--out", folder / "warm")  # a first use downloads and fills caches
        for size, photos in (("small", small), ("24 megapixels", large)):
            measure(size, photos, folder)


def measure(size: str, photos: list[Path], folder: Path) -> None:
    one = timed(MODEL, "predict", photos[0], "--out", folder / f"{size}-one")
    every = timed(MODEL, "predict", *photos, "--out", folder / f"{size}-all")
    finished = [picture.stat().st_mtime for picture in (folder / f"{size}-all").glob("*.overlay.jpg")]
    further = (max(finished) - min(finished)) / (len(photos) - 1)  # a photo's picture is the last thing written for it
    report(f"{size}, command line: one photo, start-up included", one.seconds, "s")
    report(f"{size}, command line: each further photo", further, "s", most=SECONDS)
    report(f"{size}, command line: peak memory", every.megabytes / 1024, "GB", most=GIGABYTES)
    python = timed(sys.executable, "-c", IN_PYTHON, *photos)
    report(f"{size}, Python: each photo after the first", float(python.output), "s", most=SECONDS)
    report(f"{size}, Python: peak memory", python.megabytes / 1024, "GB", most=GIGABYTES)


def enlarged(source: Path, target: Path) -> Path:
    """With a sensor's noise, so that the file is as large and as slow to decode as a camera's."""
    pixels = np.asarray(Image.open(source).convert("RGB").resize(LARGE)).clip(max=243)
    Image.fromarray(pixels + np.random.default_rng(0).integers(12, size=pixels.shape, dtype=np.uint8)).save(
        target, quality=92
    )
    return target


if __name__ == "__main__":
    run_benchmark(main)

"""Time and memory of `predict` with descriptions: against the first release, and as the photo grows."""

import argparse
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from .measure import DATA, MODEL, ROOT, report, run_benchmark, scratch, timed

RELEASE = "f5204c4"
LARGE, HUGE = (6000, 4000), (13416, 8944)
IN_PYTHON = """
import sys, time
from detecture.model import load_method, segment

method = load_method()
print(method.revision)
for photo in sys.argv[1:]:
    started = time.perf_counter()
    assert segment(photo, method=method).described
    print(time.perf_counter() - started)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, default=DATA / "ade20k" / "images" / "validation")
    parser.add_argument("--count", type=int, default=9, choices=range(2, 101), metavar="N", help="photos to time")
    parser.add_argument("--only", choices=("small", "large"), help="one of the two parts")
    arguments = parser.parse_args()
    sources = sorted(arguments.photos.glob("*.jpg"))[: arguments.count]
    if len(sources) < 2:
        sys.exit(f"{arguments.photos} needs at least two .jpg photos. Name another folder with --photos.")
    with scratch() as folder:
        photos = [Path(shutil.copy(source, folder)) for source in sources]
        timed(MODEL, "predict", photos[0], "--out", folder / "warm")  # a first use downloads and fills caches
        if arguments.only != "large":
            against_the_release(photos, folder)
        if arguments.only != "small":
            as_it_grows(photos[0], folder)


def against_the_release(photos: list[Path], folder: Path) -> None:
    archive = subprocess.run(["git", "archive", "--prefix=detecture/", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        sys.exit(f"This needs a clone that holds commit {RELEASE}.")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    revisions, each, command = set(), {}, {}
    for name, env in ((RELEASE, {"PYTHONPATH": str(folder)}), ("now", {})):
        revision, _, *seconds = timed(sys.executable, "-c", IN_PYTHON, *photos, env=env).output.split()
        runs = [timed(MODEL, "predict", photos[0], "--out", folder / f"{name}-{run}", env=env) for run in range(3)]
        revisions.add(revision)
        each[name], command[name] = statistics.median(map(float, seconds)), min(run.seconds for run in runs)
        report(f"{name}: a described photo of 512 pixels, after the first", each[name], "s")
        report(f"{name}: the command for one photo", command[name], "s")
        report(f"{name}: its peak memory", runs[0].megabytes / 1024, "GB")
    if len(revisions) == 1:
        sys.exit(f"Both runs used the same code, so {RELEASE} was not on the import path.")
    report(f"A described photo, against {RELEASE}", each["now"] / each[RELEASE], most=0.5)
    report(f"The command for one photo, against {RELEASE}", command["now"] / command[RELEASE], most=0.667)


def as_it_grows(source: Path, folder: Path) -> None:
    seconds = []
    for size in (LARGE, HUGE):
        photo, name = enlarged(source, size, folder / f"{size[0]}.jpg"), f"{size[0] * size[1] / 1e6:.0f} megapixels"
        cost = timed(MODEL, "predict", photo, "--out", folder / name)
        report(f"{name}: the command for one photo", cost.seconds, "s")
        report(f"{name}: its peak memory", cost.megabytes / 1024, "GB", most=4)
        seconds.append(cost.seconds)
    report("Time for five times the pixels", seconds[1] / seconds[0], most=5)


def enlarged(source: Path, size: tuple[int, int], target: Path) -> Path:
    """With a sensor's noise, so that the file is as large and as slow to decode as a camera's."""
    pixels = np.asarray(Image.open(source).convert("RGB").resize(size)).clip(max=243)
    Image.fromarray(pixels + np.random.default_rng(0).integers(12, size=pixels.shape, dtype=np.uint8)).save(
        target, quality=92
    )
    return target


if __name__ == "__main__":
    run_benchmark(main)

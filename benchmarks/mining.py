"""The miner beside the released algorithm. Usage: python -m benchmarks.mining [ADE20K_FOLDER]"""

import os
import shutil
import sys
from itertools import cycle
from pathlib import Path

from .measure import DATA, MINER, ROOT, Cost, report, run_benchmark, scratch, timed

MASKS, FEW_MASKS, COPIES = 20_000, 2_000, 6_000


def linked_corpus(root: Path, size: int, real: Path = DATA / "ade20k", first: int = 0) -> Path:
    """`size` pairs in ADE20K's layout, as links to the validation pairs of a real copy."""
    masks = sorted((real.resolve() / "annotations" / "validation").glob("*.png"))
    for part in ("images", "annotations"):
        (root / part / "validation").mkdir(parents=True)
    for number, mask in zip(range(first, first + size), cycle(masks[first:]), strict=False):
        photo = mask.parents[2] / "images" / "validation" / f"{mask.stem}.jpg"
        (root / "images" / "validation" / f"ADE_val_{number:08d}.jpg").symlink_to(photo)
        (root / "annotations" / "validation" / f"ADE_val_{number:08d}.png").symlink_to(mask)
    return root


def mining(corpus: Path, *options: object, workers: int = 1, recipe: str = "paper") -> Cost:
    """The best of three, each into a new folder."""
    costs = []
    for _ in range(3):
        with scratch() as folder:
            command = MINER, "mine", "ade20k", "--root", corpus, "--workers", workers, "--recipe", recipe, *options
            costs.append(timed(*command, cwd=folder, one_core=workers == 1))
    return min(costs)


def first_reading(folder: Path, real: Path) -> None:
    """On copies, since links would lead to a few files that are read many times."""
    corpus = shutil.copytree(linked_corpus(folder / "links", COPIES, real), folder / "copies")
    os.sync()
    first = []
    for number in range(3):
        for path in corpus.glob("*/*/*"):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        options = "--root", corpus, "--workers", 1, "--recipe", "paper", "--score-only", "--out", folder / str(number)
        first.append(timed(MINER, "mine", "ade20k", *options, one_core=True))
    again = mining(corpus, "--score-only")
    report(f"Files read for the first time ({min(first)}), against again", min(first).seconds / again.seconds, most=1.5)


def main() -> None:
    real = Path(sys.argv[1]) if sys.argv[1:] else DATA / "ade20k"
    with scratch() as folder:
        large, small = linked_corpus(folder / "large", MASKS, real), linked_corpus(folder / "small", FEW_MASKS, real)
        first_reading(folder, real)
        few = mining(small, "--annotator", "none")
        scorer = sys.executable, "-m", "benchmarks.released_scorer", large / "annotations"
        released = float(timed(*scorer, cwd=ROOT, one_core=True).output)
        scores, full = mining(large, "--score-only"), mining(large, "--annotator", "none")
        clean = mining(large, "--score-only", recipe="clean")
        scores_on_two = mining(large, "--score-only", workers=2)
        full_on_two = mining(large, "--annotator", "none", workers=2)

    print(f"{MASKS:,} masks: released {released:.1f} s; --score-only {scores}; --annotator none {full}")
    report("--score-only, one core, against the released algorithm", released / scores.seconds, least=12)
    report("The same with the recipe clean", released / clean.seconds, least=10)
    report("--annotator none, one core, against the released algorithm", released / full.seconds, least=5)
    report("--score-only, two workers against one", scores.seconds / scores_on_two.seconds, least=1.7)
    report("--annotator none, two workers against one", full.seconds / full_on_two.seconds, least=1.7)
    report("Peak memory of a process", max(full.megabytes, full_on_two.megabytes), "MB", most=500)
    report(f"Peak memory at {MASKS:,} images against {FEW_MASKS:,}", full.megabytes / few.megabytes, most=1.2)
    report("--help", min(timed(MINER, "--help") for _ in range(5)).seconds, "s", most=0.3)


if __name__ == "__main__":
    run_benchmark(main)

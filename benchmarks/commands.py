"""Seconds and peak memory of each command that calls no service, at a usual size and at ten times that."""

import argparse
import shlex
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

from .measure import DATA, MINER, run_benchmark, scratch, timed
from .mining import linked_corpus

OF_THE_MINER = (
    "detecture-miner classes ade20k --root corpus",
    "detecture-miner mine ade20k --root corpus --out run --annotator none",
    "detecture-miner annotate run --annotator measured",
    "detecture-miner status run",
    "detecture-miner explain run ADE_val_00000043",
    "detecture-miner review run --no-open",
    "detecture-miner augment run --textures dtd --strength 1 --annotator none",
    "detecture-miner export-hf run",
    "detecture-miner export run --format coco",
    "detecture-miner export run --format masks --out plain",
    "detecture evaluate run --predictions plain/masks",
    "detecture descriptions run",
)
OF_THE_MODEL = (
    "detecture predict photos --out found",
    "detecture predict photos --texture grass --texture water --texture sand --out asked",
    "detecture-miner mine photos --root photos --out guessed",
    "detecture-miner mine ade20k --root scenes --threshold 0 --out all",
    "detecture train all",
    "detecture predict photos --checkpoint training/quick --out trained",
    "detecture-miner mine ade20k --root others --threshold 0 --out test",
    "detecture-miner mine ade20k --out test --verify",
    "detecture evaluate test --checkpoint training/quick",
    "detecture learn steel --classes steel.csv",
    "detecture predict steel/images --checkpoint checkpoints/learnt --out phases",
)
SLOW = (
    "detecture instances photo --classes person,car,dog",
    "detecture-miner mine ade20k --root few --threshold 0 --out some",
    "detecture train some --preset compact --validation 0",
    "detecture-miner mine ade20k --root other --threshold 0 --out one",
    "detecture evaluate one --checkpoint training/compact",
)
PARTS = {"miner": OF_THE_MINER, "model": OF_THE_MODEL, "slow": SLOW}


def lay_out(folder: Path, times: int) -> None:
    linked_corpus(folder / "corpus", 1_500 * times)
    for name, count, first in (("scenes", 50, 0), ("others", 8, 600), ("few", 2, 700), ("other", 1, 800)):
        linked_corpus(folder / name, count * times, first=first)
    for name, count in (("photos", 8), ("photo", 1)):
        (folder / name).mkdir()
        for path in sorted((DATA / "coco/train2017").iterdir())[: count * times]:
            (folder / name / path.name).symlink_to(path)
    for part in ("images", "masks"):
        (folder / "steel" / part).mkdir(parents=True)
        for number, path in enumerate(islice(cycle(sorted((DATA / "steel/test" / part).iterdir())), 8 * times)):
            picture = Image.open(path)  # each copy is cut differently, so that none is a repeat
            picture.crop((number // 8, 0, *picture.size)).save(folder / "steel" / part / f"{number}.png")
    (folder / "dtd").symlink_to(DATA / "dtd")
    (folder / "steel.csv").symlink_to(DATA / "steel/classes.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="one of the three parts")
    only = parser.parse_args().only
    with scratch() as folder:
        for times in (1, 10):
            lay_out(folder / str(times), times)
        for command in (one for name, part in PARTS.items() if only in (None, name) for one in part):
            program, *arguments = shlex.split(command)
            costs = (timed(MINER.with_name(program), *arguments, cwd=folder / size) for size in ("1", "10"))
            print(f"{command:<86}", *(f"{cost!s:>20}" for cost in costs), flush=True)


if __name__ == "__main__":
    run_benchmark(main)

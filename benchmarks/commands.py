"""Seconds and peak memory of each command that needs no network, on 1,500 ADE20K images and on ten times as many."""

import shlex

from .measure import DATA, MINER, run_benchmark, scratch, timed
from .mining import linked_corpus

SIZES = 1_500, 15_000
COMMANDS = (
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
)


def main() -> None:
    with scratch() as folder:
        for size in SIZES:
            linked_corpus(folder / str(size) / "corpus", size)
            (folder / str(size) / "dtd").symlink_to(DATA / "dtd")
        for command in COMMANDS:
            program, *arguments = shlex.split(command)
            costs = (timed(MINER.with_name(program), *arguments, cwd=folder / str(size)) for size in SIZES)
            print(f"{command:<76}", *(f"{cost!s:>20}" for cost in costs), flush=True)


if __name__ == "__main__":
    run_benchmark(main)

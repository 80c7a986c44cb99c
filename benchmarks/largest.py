"""Peak memory at the limits: a photo of 120 megapixels with a mask of nearly 16 million runs, mined and augmented."""

import json

import numpy as np
from PIL import Image

from .measure import MINER, report, run_benchmark, scratch, timed

HEIGHT, WIDTH, RUN = 10_000, 12_000, 7
MOST_MEGABYTES = 4000


def main() -> None:
    random = np.random.default_rng(0)
    with scratch() as folder:
        for name in ("corpus/images", "corpus/masks", "textures"):
            (folder / name).mkdir(parents=True)
        rows = "".join(f"{id_},class {id_},texture\n" for id_ in range(1, 9))
        (folder / "corpus/classes.csv").write_text(f"id,name,kind\n0,,void\n{rows}")
        mask = random.integers(0, 9, (HEIGHT, WIDTH // RUN + 1), np.uint8).repeat(RUN, axis=1)[:, :WIDTH]
        Image.fromarray(mask).save(folder / "corpus/masks/large.png", compress_level=1)
        Image.new("RGB", (WIDTH, HEIGHT), "olive").save(folder / "corpus/images/large.jpg")
        for number in range(5):
            Image.new("RGB", (6000, 4000), (50 * number, 90, 90)).save(folder / f"textures/{number}.jpg")

        quiet = "--annotator", "none", "--workers", 1, "--json"
        mining = "mine", "folder", "--root", "corpus", "--out", "run", "--recipe", "clean", "--threshold", 0
        for command in (mining, ("augment", "run", "--textures", "textures", "--strength", 0.5)):
            cost = timed(MINER, *command, *quiet, cwd=folder)
            report(f"{command[0]}: samples made", json.loads(cost.output)["counts"]["accepted"], "", least=1)
            report(f"{command[0]}: peak memory at 120 megapixels", cost.megabytes, "MB", most=MOST_MEGABYTES)


if __name__ == "__main__":
    run_benchmark(main)

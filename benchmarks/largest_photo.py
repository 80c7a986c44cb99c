"""The peak memory of `predict` and `evaluate` on a photo at the size limit."""

import cv2
import numpy as np
from skimage import data as pictures

from .measure import MODEL, report, run_benchmark, scratch, timed

WIDTH, HEIGHT = 12_000, 10_000
COLOURS = np.array([(200, 0, 0), (0, 200, 0), (0, 0, 200)], np.uint8)


def main() -> None:
    textures = np.vstack([np.dstack([grey] * 3) for grey in (pictures.brick(), pictures.grass(), pictures.gravel())])
    with scratch() as folder:
        for name in ("images", "masks"):
            (folder / name).mkdir()
        cv2.imwrite(str(folder / "images/large.jpg"), cv2.resize(textures, (WIDTH, HEIGHT)))
        cv2.imwrite(str(folder / "masks/large.png"), COLOURS[np.arange(HEIGHT) * 3 // HEIGHT, None].repeat(WIDTH, 1))
        for command in ("predict images", "predict images --texture brick --out asked", "evaluate ."):
            cost = timed(MODEL, *command.split(), cwd=folder)
            report(f"120 megapixels: {command.partition(' --out')[0]}", cost.megabytes / 1000, "GB", most=4)


if __name__ == "__main__":
    run_benchmark(main)

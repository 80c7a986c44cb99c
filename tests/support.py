"""What tests in several folders share."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
BIN = Path(sys.executable).parent
SKY, TREE, GRASS, PERSON = 3, 5, 10, 13  # ADE20K's ids


def run_miner(*arguments):
    """`detecture-miner`, in this process. The result has `exit_code`, `stdout` and `stderr`; a crash is raised."""
    from detecture.cli.miner import app

    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def banded_mask(classes=(SKY, TREE, GRASS), shape=(60, 80)):
    """Level bands of equal height. The default scores about 90."""
    return np.array(classes, np.uint8)[np.arange(shape[0]) * len(classes) // shape[0], None].repeat(shape[1], axis=1)


def photo_for(mask, seed=0):
    """A random colour for each class, with some noise."""
    random = np.random.default_rng(seed)
    colours = random.integers(30, 225, (int(mask.max()) + 1, 3))
    return (colours[mask] + random.integers(-25, 25, (*mask.shape, 1))).astype(np.uint8)


def write_ade20k(root, masks, split="val", first_seed=0):
    """A corpus in ADE20K's layout, with one pair for each mask. Returns the root."""
    folder = {"val": "validation", "train": "training"}[split]
    for part in ("images", "annotations"):
        (root / part / folder).mkdir(parents=True, exist_ok=True)
    for number, mask in enumerate(masks, 1):
        stem = f"ADE_{split}_{number:08d}"
        Image.fromarray(photo_for(mask, first_seed + number)).save(root / "images" / folder / f"{stem}.jpg")
        Image.fromarray(mask).save(root / "annotations" / folder / f"{stem}.png")
    return root


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

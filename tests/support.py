"""What tests in several folders share."""

import multiprocessing
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from detecture.miner.stages.features import measure_features
from detecture.miner.stages.regions import find_regions
from detecture.miner.stages.scoring import score_scene
from detecture.schemas import Run

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
BIN = Path(sys.executable).parent
SKY, TREE, GRASS, PERSON = 3, 5, 10, 13  # ADE20K's ids

# For jobs that are to be killed: each is forked from one clean process that has the slow imports done.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "pandas",
        *(
            f"detecture.miner.{name}"
            for name in ("annotators.claude.annotator", "augmenting.variants", "exports.leaks")
        ),
    ]
)


def run_miner(*arguments):
    """`detecture-miner`, in this process. The result has `exit_code`, `stdout` and `stderr`; a crash is raised."""
    from detecture.cli.miner import app

    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def banded_mask(classes=(SKY, TREE, GRASS), shape=(60, 80)):
    """Level bands of equal height. The default scores about 90."""
    return np.array(classes, np.uint8)[np.arange(shape[0]) * len(classes) // shape[0], None].repeat(shape[1], axis=1)


def score_mask(mask, classes, recipe):
    regions = find_regions(mask, classes, recipe)
    return score_scene(regions, measure_features(regions, recipe), recipe)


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


def contents_of(run):
    """Every row of a run, as its reader gives them."""
    opened = Run(run)
    return opened.info.counts, opened.scores().to_pylist(), list(opened.all_samples()), list(opened.near_misses())


@contextmanager
def serving(handler, **state):
    """An HTTP server on loopback, with its `url` and the given attributes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        vars(server).update(state, url=f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

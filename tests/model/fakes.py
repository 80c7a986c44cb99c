"""A method that needs no network, and the command line."""

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from detecture.model.partition import MethodFailed, Partition
from tests.support import banded_mask, photo_for


class Bands:
    """Level bands of equal height: `k` of them, or three. It fails on a black photo."""

    def __init__(self, name="bands", revision="1", descriptions=()):
        self.name, self.revision, self.descriptions = name, revision, descriptions
        self.photos, self.counts = [], []

    def partition(self, photo, k=None):
        if not photo.any():
            raise MethodFailed("nothing to see")
        self.photos.append(photo)
        self.counts.append(k)
        return Partition.of(banded_mask(range(1, (k or 3) + 1), photo.shape[:2]), self.name, self.descriptions)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels)).save(path, **options)
    return path


def save_photo(path, seed=0, shape=(60, 80), **options):
    return save(path, photo_for(banded_mask(shape=shape), seed), **options)


def write_two_textures(root, count=4, labels="labels"):
    """RWTD's layout, with the boundary half way down."""
    for number in range(count):
        save_photo(root / "images" / f"{number}.jpg", number)
        save(root / labels / f"{number}.png", banded_mask((0, 255)))
    return root


def run_detecture(*arguments):
    from detecture.cli.model import app

    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

"""Methods that need no network, and the command line."""

from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from detecture.model.partition import MethodFailed, Partition
from tests.support import banded_mask, photo_for

COLOURS = np.array([(0, 0, 0), (0, 0, 200), (0, 200, 0), (200, 200, 0)], np.uint8)
TABLE = (
    "id,name,kind,colour\n0,void,void,#000000\n1,sky,texture,#0000c8\n2,grass,texture,#00c800\n3,sand,texture,#c8c800\n"
)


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


class Placed:
    """It sees these textures in level bands, and finds those that it is asked for."""

    name = "placed"

    def __init__(self, *bands):
        self.bands, self.revision, self.asked = bands, "-".join(bands), []

    def find(self, photo, descriptions):
        self.asked.append(list(descriptions))
        labels = [descriptions.index(band) + 1 if band in descriptions else 0 for band in self.bands]
        return Partition.asked(
            banded_mask(labels, photo.shape[:2]), self.name, descriptions, [0.75] * len(descriptions)
        )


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


def write_labelled(root, masks, table=True):
    """A plain folder, whose table has sky, grass and sand as 1, 2 and 3, and as `COLOURS`."""
    for number, mask in enumerate(masks):
        save_photo(Path(root, "images", f"{number}.jpg"), number)
        save(Path(root, "masks", f"{number}.png"), mask)
    if table:
        Path(root, "classes.csv").write_text(TABLE)
    return Path(root)


def run_detecture(*arguments):
    from detecture.cli.model import app

    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

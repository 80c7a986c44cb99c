from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detecture.miner import ClaudeOptions
from detecture.miner.annotators.loop import AnnotationStopped
from detecture.model import Partition, draw, segment
from detecture.schemas import DetectureError
from tests.model.fakes import Bands, save
from tests.support import banded_mask, photo_for

PHOTO = photo_for(banded_mask())


def test_a_path_an_image_and_an_array_are_the_same_photo():
    exif = Image.Exif()
    exif[0x0112] = 6
    path, method = save(Path("turned.png"), np.rot90(PHOTO), exif=exif), Bands()
    opaque = np.dstack([PHOTO, np.full(PHOTO.shape[:2], 255, np.uint8)])
    forms = [path, str(path), Image.open(path), PHOTO, PHOTO / 255, opaque]
    first, *others = [segment(form, method=method, annotator="measured") for form in forms]
    assert all(np.array_equal(seen, PHOTO) for seen in method.photos)
    assert first.described and all(other.regions == first.regions for other in others)
    assert draw(path, first).width == 2 * 560 + 8


@pytest.mark.parametrize(
    ("photo", "message"),
    [
        (PHOTO.transpose(2, 0, 1), "shape"),
        (PHOTO[:0], "shape"),
        (PHOTO - 0.5, "floats from 0 to 1"),
        ("gone.jpg", "gone.jpg: No such file"),
    ],
)
def test_what_is_not_a_photo_is_named(photo, message):
    with pytest.raises(DetectureError, match=message):
        segment(photo, method=Bands(), annotator=None)


@pytest.mark.parametrize("labelled", [0, 1])
def test_a_partition_that_is_all_or_nearly_all_dustbin(labelled):
    photo, labels, method = np.tile(PHOTO, (1, 30, 1)), np.zeros((60, 2400), np.uint8), Bands()
    labels[0, 0] = labelled
    method.partition = lambda photo, k: Partition.of(labels, "speck")
    partition = segment(photo, method=method, annotator="measured")
    assert (len(partition.regions), partition.described, draw(photo, partition).width) == (labelled, True, 960)


def test_an_empty_label_is_dropped_with_its_words():
    words = [f"Texture of {name}, rough, here" for name in "xyz"]
    partition = Partition.of(np.array([[0, 1, 3, 3]], np.uint8), "mine", words)
    assert partition.labels.tolist() == [[0, 1, 2, 2]]
    assert [(one.label, one.name, one.area_fraction) for one in partition.regions] == [(1, "x", 0.25), (2, "z", 0.5)]


def test_claudes_limit_holds_across_a_loop(claude):
    with pytest.raises(AnnotationStopped, match="limit"):
        for seed in range(20):
            segment(
                photo_for(banded_mask(), seed), method=Bands(), annotator="claude", claude=ClaudeOptions(max_cost=0.005)
            )
    assert 0 < claude.dollars <= 0.005

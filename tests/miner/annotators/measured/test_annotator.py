import numpy as np
import pytest

from detecture.miner.annotators.measured.annotator import MeasuredAnnotator
from detecture.miner.annotators.measured.looks import measure_looks
from detecture.miner.imaging.photos import encode_png
from detecture.miner.samples import make_sample

ROWS, COLUMNS = np.indices((120, 120))
WHOLE = np.ones((120, 120), np.uint8)


def look_of(grey):
    return measure_looks(np.dstack([grey] * 3).clip(0, 255).astype(np.uint8), WHOLE, 1)[0]


@pytest.mark.parametrize(
    ("colour", "name"),
    [
        ((0, 0, 0), "black"),
        ((255, 255, 255), "white"),
        ((128, 128, 128), "grey"),
        ((200, 30, 30), "red"),
        ((60, 130, 50), "green"),
        ((135, 190, 235), "light blue"),
        ((130, 90, 50), "brown"),
        ((250, 220, 30), "yellow"),
    ],
)
def test_a_flat_colour_gets_its_everyday_name(colour, name):
    [look] = measure_looks(np.full((120, 120, 3), colour, np.uint8), WHOLE, 1)
    assert look.appearance == f"smooth {name} with almost no grain"


@pytest.mark.parametrize(("phase", "way"), [(ROWS, "horizontal"), (COLUMNS, "vertical"), (ROWS + COLUMNS, "diagonal")])
def test_stripes_have_their_direction(phase, way):
    assert look_of(128 + 60 * np.sin(phase / 2)).direction == way


def test_grain_and_contrast():
    noise = np.random.default_rng(0).normal(size=(120, 120))
    assert look_of(128 + 50 * noise)[1:4] == ("fine", "strong", None)
    assert look_of(128 + 7 * noise).contrast == "faint"
    assert look_of(128 + 60 * np.sin(ROWS / 6) * np.sin(COLUMNS / 6)).grain == "coarse"


def test_positions_and_that_a_neighbours_edge_is_not_grain():
    labels = np.array([[1, 1, 1], [2, 3, 0], [2, 0, 4]], np.uint8).repeat(40, axis=0).repeat(40, axis=1)
    looks = measure_looks(np.dstack([labels * 60] * 3), labels, 4)
    places = ["across the top", "in the lower left", "in the centre", "in the lower right"]
    assert [(look.position, look.grain) for look in looks] == [(place, None) for place in places]


def test_regions_that_look_and_lie_alike_still_get_their_own_text():
    labels = ((ROWS // 6 + COLUMNS // 6) % 4 + 1).astype(np.uint8)
    sample = make_sample("flat", encode_png(np.full((120, 120, 3), 90, np.uint8)), labels)
    assert len({one.anchor_free_text for one in MeasuredAnnotator().describe(sample).descriptions}) == 4

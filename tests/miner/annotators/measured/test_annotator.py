import numpy as np
import pytest

from detecture.miner.annotators.base import check_descriptions
from detecture.miner.annotators.measured.annotator import MOST_WORDS, MeasuredAnnotator
from detecture.miner.annotators.measured.looks import measure_looks
from detecture.miner.imaging.photos import encode_png
from detecture.miner.samples import make_sample
from tests.textures import SHADES, noise, texture

ROWS, COLUMNS = np.indices((120, 120))
BLUE, YELLOW, WHITE = (30, 60, 200), (250, 220, 30), (255, 255, 255)


def look_of(photo):
    return measure_looks(np.asarray(photo).clip(0, 255).astype(np.uint8), np.ones(photo.shape[:2], np.uint8), [1])[0]


def painted(where, colour, ground):
    return np.where(where[..., None], colour, ground)


def described(photo, class_name=None):
    sample = make_sample("a", encode_png(photo.clip(0, 255).astype(np.uint8)), np.ones(photo.shape[:2], np.uint8))
    named = sample.replace(regions=[sample.regions[0].replace(class_name=class_name)])
    return MeasuredAnnotator().describe(named).descriptions[0]


@pytest.mark.parametrize(
    ("colour", "name"),
    [
        ((0, 0, 0), "black"),
        (WHITE, "white"),
        ((128, 128, 128), "grey"),
        ((200, 30, 30), "red"),
        ((255, 140, 0), "orange"),
        ((60, 130, 50), "green"),
        ((28, 44, 24), "dark green"),
        ((135, 190, 235), "light blue"),
        ((0, 0, 255), "blue"),
        ((130, 90, 50), "brown"),
        (YELLOW, "yellow"),
    ],
)
def test_a_flat_colour_gets_its_everyday_name(colour, name):
    assert described(np.full((120, 120, 3), colour)).text == f"Texture of flat colour, smooth even {name}, throughout"


def test_black_is_shade_among_leaves_and_a_colour_in_stripes():
    green, black, leaves = (70, 130, 50), (5, 5, 5), texture("speckles", 0).mean(2)
    assert look_of(painted(leaves > np.median(leaves), green, black)).colours == ["green"]
    assert sorted(look_of(painted(COLUMNS % 20 < 10, green, black)).colours) == ["black", "green"]


def test_the_main_colours_are_named_and_not_their_mean():
    assert sorted(look_of(painted(COLUMNS % 20 < 10, BLUE, YELLOW)).colours) == ["blue", "yellow"]
    assert sorted(look_of(painted(COLUMNS % 20 < 2, WHITE, (0, 0, 0))).colours) == ["black", "white"]
    sunset = look_of(np.array([70, 110, 200]) + ROWS[..., None] / 120 * np.array([185, 30, -190]))
    assert sunset.pattern == "gradient" and {"blue", "orange"} <= set(sunset.colours)


@pytest.mark.parametrize("pattern", SHADES)
def test_generated_patterns_are_recognised(pattern):
    found = [look_of(texture(pattern, seed)).pattern.replace("bands", "stripes") for seed in range(100, 105)]
    assert found.count(pattern) >= 4, found


@pytest.mark.parametrize(("phase", "way"), [(ROWS, "horizontal"), (COLUMNS, "vertical"), (ROWS + COLUMNS, "diagonal")])
def test_stripes_have_their_direction_even_in_colours_of_one_lightness(phase, way):
    look = look_of(painted(phase % 12 < 6, (215, 70, 70), (40, 140, 50)))
    assert (look.pattern, look.way) == ("stripes", way)


def test_a_blank_sky_has_no_pattern_and_a_class_has_its_own_word_for_one():
    rng = np.random.default_rng(0)
    assert described(rng.normal((130, 180, 235), 2, (99, 99, 3)), "sky").appearance == "smooth even light blue"
    rough = (1 + 0.3 * noise(rng, 2)[..., None]) * (60, 130, 50)
    assert ["leafy" in described(rough, name).appearance for name in ("tree", "street")] == [True, False]


def test_a_neighbours_edge_is_no_pattern_and_labels_may_have_gaps():
    labels = np.array([[1, 1, 1], [2, 7, 0], [2, 0, 4]], np.uint8).repeat(40, axis=0).repeat(40, axis=1)
    looks = measure_looks(np.dstack([labels * 30] * 3), labels, [1, 2, 4, 7])
    places = ["across the top", "down the left side", "in the lower right", "in the centre"]
    assert [(look.position, look.pattern) for look in looks] == [(place, "plain") for place in places]


@pytest.mark.parametrize("seed", range(12))
def test_any_regions_get_short_descriptions_and_positions_of_their_own(seed):
    rng = np.random.default_rng(seed)
    shape, cell = rng.choice([1, 3, 50, 700], 2), rng.choice([1, 9, 60])
    cells = rng.integers(1, rng.choice([3, 7, 60]), shape // cell + 1)
    labels = np.unique(cells.repeat(cell, 0).repeat(cell, 1)[: shape[0], : shape[1]], return_inverse=True)[1] + 1
    sample = make_sample("a", encode_png(rng.integers(0, 256, (*shape, 3), np.uint8)), labels.astype(np.uint8))
    descriptions = MeasuredAnnotator().describe(sample).descriptions
    check_descriptions(descriptions, labels.max())
    assert len({one.position for one in descriptions}) == labels.max()
    assert max(len(one.text.split()) for one in descriptions) <= MOST_WORDS

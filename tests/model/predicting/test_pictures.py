import numpy as np

from detecture.miner.imaging.drawing import PALETTE, number_positions
from detecture.model import Partition, draw
from detecture.model.evaluation.page import UNMATCHED
from detecture.model.predicting.maps import badge_places
from tests.support import banded_mask


def test_the_photo_keeps_its_own_colours_beside_the_map():
    snow = np.full((420, 560, 3), (240, 244, 250), np.uint8)
    picture = np.asarray(draw(snow, Partition.of(banded_mask((1, 2), snow.shape[:2]), "mine")))
    assert (picture[:420, :560] == snow).all(2).mean() > 0.99
    assert (picture[420:] == snow[0, 0]).all(2).sum() > 2000  # the legend's patches


def test_no_badge_hides_a_small_region_or_another_badge():
    labels, radius = np.ones((300, 400), np.uint8), 12
    labels[150:156] = 2
    for number in range(8):
        labels[:10, 10 * number : 10 * number + 10] = 3 + number
    places = badge_places(labels, number_positions(labels), radius)
    rows, columns = np.indices(labels.shape)
    discs = np.array([np.hypot(columns - x, rows - y) <= radius for x, y in places.values()])
    assert len(places) == 10 and discs.sum(0).max() == 1 and set(labels[discs.any(0)]) == {1}
    assert len(set(discs.sum((1, 2)))) == 1  # none is cut by the picture's edge


def test_the_colours_of_many_regions_differ():
    colours = np.array([*PALETTE, UNMATCHED])
    distances = np.linalg.norm(colours[:, None] - colours, axis=2)
    assert len(PALETTE) >= 32 and np.sort(distances)[:, 1].min() > 45

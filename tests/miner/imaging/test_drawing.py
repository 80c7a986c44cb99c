import numpy as np
import pytest

from detecture.miner.imaging.drawing import draw_overlay, number_positions, region_colour
from detecture.miner.samples import pixels_of
from detecture.schemas import Run


def ring_and_islands():
    rows, columns = np.indices((200, 300))
    distance = np.hypot(rows - 100, columns - 150)
    labels = ((distance > 50) & (distance < 90)).astype(np.uint8)
    labels[80:120, :40] = labels[80:120, -40:] = 2  # its centroid, like the ring's, lies in region 3
    labels[distance <= 50] = 3
    return labels


def test_number_k_lies_inside_region_k(mined_demo):
    for labels in (ring_and_islands(), *(pixels_of(sample)[1] for sample in Run(mined_demo).samples())):
        found = {label: labels[y, x] for label, (x, y) in number_positions(labels).items()}
        assert found == {label: label for label in range(1, labels.max() + 1)}


@pytest.mark.parametrize("label", [1, 2, 3])
def test_the_overlay_marks_a_region_in_its_colour_and_leaves_its_surface_as_it_is(label):
    labels, photo = ring_and_islands(), np.full((200, 300, 3), 90, np.uint8)
    overlay = draw_overlay(photo, labels)
    x, y = number_positions(labels)[label]

    assert (overlay[y - 8 : y + 8, x - 8 : x + 8] == region_colour(label)).all(axis=2).any()
    assert not (overlay[labels != label] == region_colour(label)).all(axis=1).any()
    assert (overlay[labels == label] == 90).all(axis=1).mean() > 0.8

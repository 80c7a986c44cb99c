import pytest

from detecture.miner.annotators.measured.positions import PLACES
from detecture.model.asking.places import read_request


@pytest.mark.parametrize(
    ("text", "look", "holds", "cannot"),
    [
        ("pale rippled sand at the bottom", "pale rippled sand", (9, 0), (0, 5)),
        ("Texture of sky, smooth blue, across the top", "sky, smooth blue", (2, 9), (9, 5)),
        ("moss in the bottom-left corner of the image.", "moss", (9, 0), (9, 9)),
        ("grass, upper right", "grass", (0, 9), (0, 0)),
        ("a road down the middle", "a road", (0, 5), (5, 0)),
        ("water across the middle", "water", (5, 0), (0, 5)),
        ("hedges on both sides", "hedges", (5, 9), (5, 5)),
        ("frost around the edges", "frost", (0, 5), (5, 5)),
    ],
)
def test_a_closing_position_is_parted_from_the_look(text, look, holds, cannot):
    request = read_request(text)
    misplacement = request.misplacement(10)
    assert (request.look, misplacement[holds], misplacement[cannot]) == (look, 0, 1)


@pytest.mark.parametrize(
    "text", ["rust", "top soil", "lines from top to bottom", "dots on a white background", "at the top", "red, and"]
)
def test_other_words_are_no_position(text):
    request = read_request(text)
    assert request.look == text and not request.misplacement(4).any()


@pytest.mark.parametrize("phrase", sorted(PLACES.keys() - {"throughout"}))
def test_the_annotators_positions_hold_where_they_mean(phrase):
    request = read_request(f"Texture of bark, rough, {phrase}")
    misplacement = request.misplacement(20)
    assert request.look == "bark, rough" and misplacement.max() == 1
    for left, top, right, bottom in PLACES[phrase]:
        assert misplacement[int(10 * (top + bottom)), int(10 * (left + right))] < 0.2

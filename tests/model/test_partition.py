import numpy as np
import pytest

from detecture.model import Partition, segment
from detecture.schemas import DetectureError
from tests.model.fakes import Bands
from tests.support import banded_mask, photo_for

GAPS = np.array([[0, 2, 2, 4]])
TEXTS = ["moss", "rusty, flaky, brown metal", "sand", "Texture of sky, plain, at the top"]


def test_found_regions_close_their_gaps():
    partition = Partition.of(GAPS, "mine", TEXTS)
    assert (partition.labels.tolist(), partition.labels.dtype) == ([[0, 1, 1, 2]], np.uint8)
    assert [(one.label, one.area_fraction) for one in partition.regions] == [(1, 0.5), (2, 0.25)]


def test_asked_textures_keep_their_labels_and_their_words():
    partition = Partition.asked(GAPS, "mine", TEXTS, np.array([0.1, 0.9, 0.2, 0.6], np.float32))
    assert partition.labels.tolist() == GAPS.tolist()
    assert [(one.label, one.description, one.name, one.confidence) for one in partition.regions] == [
        (2, TEXTS[1], None, 0.9),
        (4, TEXTS[3], "sky", 0.6),
    ]
    assert Partition.asked(0 * GAPS, "mine", TEXTS).regions == []


def test_a_method_states_its_own_limit():
    photo, method = photo_for(banded_mask(shape=(120, 80)), 0), Bands()
    with pytest.raises(DetectureError, match="from 1 to 6"):
        segment(photo, 7, method=method, annotator=None)
    method.most_regions = 20
    assert len(segment(photo, 20, method=method, annotator=None).regions) == 20


def test_an_annotator_describes_regions_whose_labels_have_gaps():
    class Gapped(Bands):
        def partition(self, photo, k=None):
            return Partition.asked(banded_mask((2, 5), photo.shape[:2]), self.name, "abcde")

    photo = photo_for(banded_mask((1, 2)), 0)
    gapped, plain = (segment(photo, 2, method=method, annotator="measured") for method in (Gapped(), Bands()))
    assert [one.label for one in gapped.regions] == [2, 5]
    assert [one.description for one in gapped.regions] == [one.description for one in plain.regions]

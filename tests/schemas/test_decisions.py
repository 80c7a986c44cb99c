import numpy as np
import pytest

from detecture.miner.imaging.masks import decode_mask
from detecture.miner.samples import make_sample
from detecture.schemas import Decision
from detecture.schemas.decisions import Edit, decided

SAMPLE = make_sample("a", b"photo", np.array([[1, 1, 1, 0], [2, 2, 3, 0]], np.uint8))
MOSS = Edit(label=3, name="moss", appearance="green tufts", position="above")


def reviewed(regions, sample=SAMPLE):
    return decided(sample, Decision(id="a", digest=SAMPLE.digest, regions=regions, edits=[MOSS]))


@pytest.mark.parametrize(
    ("regions", "labels", "names"),
    [
        ([0, 2, 3], [[0, 0, 0, 0], [1, 1, 2, 0]], [None, "moss"]),
        ([1, 2, 1], [[1, 1, 1, 0], [2, 2, 1, 0]], [None, None]),
        ([3, 2, 3], [[2, 2, 2, 0], [1, 1, 2, 0]], [None, "moss"]),
        ([3, 0, 3], [[1, 1, 1, 0], [0, 0, 1, 0]], ["moss"]),
    ],
)
def test_regions_are_dropped_and_joined(regions, labels, names):
    sample = reviewed(regions)
    assert decode_mask(sample.label_map).tolist() == labels and [one.name for one in sample.regions] == names
    areas = enumerate(np.bincount(np.ravel(labels))[1:], 1)
    assert [(one.label, one.area, one.area_fraction) for one in sample.regions] == [(k, n, n / 8) for k, n in areas]
    assert reviewed(regions, SAMPLE.replace(label_map=b"")) == sample.replace(label_map=b"")


def test_other_regions_give_another_digest_and_other_words_do_not():
    assert reviewed([]).digest == SAMPLE.digest
    assert len({reviewed(regions).digest for regions in ([], [0, 2, 3], [1, 2, 1])}) == 3


def test_regions_that_were_mined_anew_stay_whole():
    assert reviewed([0, 2, 3], changed := SAMPLE.replace(digest="other")) == changed

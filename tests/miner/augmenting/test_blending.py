"""Large photos are blended in strips, with small weights. Neither may show."""

import numpy as np
import pytest

from detecture.miner.augmenting import blending
from detecture.miner.imaging.rejection import Reason, Unusable
from tests.support import banded_mask

NOISE = list(np.random.default_rng(0).integers(64, 192, (3, 90, 130, 3), np.uint8))  # no overshoot is clipped
FLAT = [np.full((40, 50, 3), value, np.uint8) for value in (50, 120, 200)]


def blended(labels, textures):
    photo = np.full((*labels.shape, 3), 7, np.uint8)
    regions = blending.soft_regions(labels)
    return blending.blend(photo, regions, textures[: labels.max()], 1.0, np.random.default_rng(1)).astype(int)


@pytest.mark.parametrize("shape", [(40, 50), (500, 1300)])
def test_strips_leave_no_joins(monkeypatch, shape):
    labels = banded_mask((1, 2, 3), shape)
    whole = blended(labels, NOISE)
    monkeypatch.setattr(blending, "STRIP_PIXELS", labels.size // 13)
    assert np.abs(blended(labels, NOISE) - whole).max() <= 2


@pytest.mark.parametrize("shape", [(2400, 700), (60_000, 1), (1, 60_000)])
def test_each_region_of_a_long_photo_gets_its_texture_and_the_rest_stays(shape):
    lengthwise = np.transpose if shape[0] < shape[1] else np.asarray
    labels = lengthwise(banded_mask((1, 0, 2, 3), sorted(shape, reverse=True)))
    reds = lengthwise(blended(labels, FLAT)[..., 0])
    assert reds[len(reds) // 8 :: len(reds) // 4].tolist() == [[value] * min(shape) for value in (50, 7, 120, 200)]


def test_a_photo_too_long_for_jpeg_is_refused():
    with pytest.raises(Unusable, match="100,000 pixels long") as refused:
        blending.soft_regions(np.ones((1, 100_000), np.uint8))
    assert refused.value.reason == Reason.TOO_LARGE

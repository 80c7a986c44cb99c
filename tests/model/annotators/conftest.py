import numpy as np
import pytest
from skimage import data as pictures

from detecture.miner.imaging.photos import encode_png
from detecture.miner.samples import make_sample
from tests.support import banded_mask


@pytest.fixture(scope="module")
def sky_over_brick():
    photo = np.vstack([np.full((256, 512, 3), (110, 170, 240), np.uint8), np.dstack([pictures.brick()[:256]] * 3)])
    return make_sample("a", encode_png(photo), banded_mask((1, 2), (512, 512)))

import numpy as np
import pytest
import torch

from detecture.model.learning import features, tiles
from detecture.model.learning.network import PixelNetwork

CPU = torch.device("cpu")


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (13, 700), (400, 365)])
def test_the_windows_shares_of_each_cell_sum_to_one(shape, quick):
    photo = noise(*shape)
    whole = features.pixels_of(photo, *(slice(0, cells) for cells in features.cells_of(photo)))
    blended = features.blended_features(photo, lambda one: one[..., :3], CPU)
    assert torch.allclose(blended, features.window_features(whole, CPU)[..., :3], atol=1e-5)


def test_tiles_leave_no_seam(quick, monkeypatch):
    torch.manual_seed(0)
    photo, network = noise(250, 221), PixelNetwork(5).eval()
    whole = tiles.labelled(photo, network, CPU)
    monkeypatch.setattr(tiles, "TILE", 8)
    tiled = tiles.labelled(photo, network, CPU)
    assert len(np.unique(whole.places)) > 1 and (tiled.places != whole.places).sum() <= 2  # ties may round apart
    assert tiled.confidences == pytest.approx(whole.confidences, abs=1e-4)

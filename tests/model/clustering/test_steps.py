"""The steps after the networks, on made-up features."""

import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from detecture.model.clustering import features as seeing
from detecture.model.clustering.enlarging import by_falling_area, full_size_labels
from detecture.model.clustering.features import FINE, CellFeatures, features_of, tiles_for
from detecture.model.clustering.outlines import masks_of, without_specks
from detecture.model.clustering.splitting import Splitter
from detecture.model.evaluation.metrics import score
from detecture.model.networks.pixels import squash


def features_for(cells, gap, noise):
    """For (h, w) labels: each has a vector `gap` from the common one, and each cell lies `noise` from that."""
    random = torch.Generator().manual_seed(0)

    def maps(labels):
        own = normalize(torch.randn(48, 8, generator=random), dim=0)[:, labels]
        return normalize(
            48**-0.5 + gap * own + noise * normalize(torch.randn(own.shape, generator=random), dim=0), dim=0
        )

    return CellFeatures(
        *(maps(cells) for _ in range(4)), maps(cells.repeat_interleave(FINE, 0).repeat_interleave(FINE, 1))
    )


@pytest.mark.parametrize(("gap", "noise", "count"), [(1, 0.5, 4), (0.3, 0.15, 4), (0.3, 1.5, 1), (0, 0.15, 1)])
def test_a_gap_counts_against_the_variation_within(gap, noise, count):
    bands = (torch.arange(32) // 8).expand(32, 32)
    splitter = Splitter(np.full((64, 64, 3), 90, np.uint8), features_for(bands, gap, noise))
    assert len(splitter.regions(None, 0.5)) == count


def test_a_region_keeps_its_label_all_over_a_large_grid():
    cells = (torch.arange(84) // 14 % 3).expand(58, 84)
    masks = Splitter(np.full((58, 84, 3), 90, np.uint8), features_for(cells, 1, 0.5)).regions(None, 0.5)
    assert score(cells.numpy() + 1, masks.argmax(0)[1::FINE, 1::FINE].numpy() + 1).piou > 0.99


def test_tiles_join_without_seams(monkeypatch):
    def brightness(picture, device, view=None):
        coarse, fine = (torch.from_numpy(squash(picture, side)).float().movedim(2, 0) for side in (32, 32 * FINE))
        return CellFeatures(coarse, coarse, coarse, coarse, fine)

    monkeypatch.setattr(seeing, "_seen", brightness)
    y, x = np.mgrid[:1400, :2800]
    photo = np.dstack([y * 250 // 1400, x * 250 // 2800, np.full_like(x, 100)]).astype(np.uint8)
    features = features_of(photo, torch.device("cpu"))
    assert features.meaning.shape == (6, 32, 84)
    assert (features.fine[0] - torch.linspace(0, 250, 128)[:, None]).abs().max() < 3
    assert (features.fine[1] - torch.linspace(0, 250, 336)).abs().max() < 3
    assert (features.fine[2] - 100).abs().max() < 0.01


@pytest.mark.parametrize(
    ("shape", "tiles"), [((1, 1), (1, 1)), ((600, 800), (1, 1)), ((4000, 6000), (2, 4)), ((2, 10**6), (1, 12))]
)
def test_tiles_grow_more_slowly_than_the_photo(shape, tiles):
    assert tiles_for(*shape) == tiles


def test_an_outline_is_sharp_at_full_size():
    y, x = np.mgrid[:1001, :1503]
    truth = (np.hypot(y - 480, x - 700) < 333).astype(np.uint8)
    photo = np.array([(200, 40, 40), (40, 40, 200)], np.uint8)[truth]
    coarse = masks_of(torch.from_numpy(squash(truth * 255, 128) > 127), 2)
    assert np.count_nonzero(full_size_labels(coarse, photo) != truth) < 20  # of an outline 2,000 pixels long


def test_a_speck_gives_way_unless_it_is_all_of_its_region():
    labels = torch.zeros(20, 20, dtype=torch.long)
    labels[:, 12:], labels[3, 3], labels[9, 9] = 1, 1, 2
    found = without_specks(masks_of(labels, 3)).argmax(0)
    labels[3, 3] = 0
    assert torch.equal(found, labels)


def test_regions_are_numbered_from_the_largest():
    assert by_falling_area(np.array([[0, 3, 3, 3, 1, 1]], np.uint8)).tolist() == [[3, 1, 1, 1, 2, 2]]

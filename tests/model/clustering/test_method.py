"""The method that needs no checkpoint, with its real networks."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from skimage import data as pictures

from benchmarks.mosaics import mosaic
from detecture.miner.samples import pixels_of
from detecture.model import evaluate, load_method, segment
from detecture.model.clustering.method import Clustering
from detecture.model.evaluation.metrics import score
from detecture.model.networks.edges import fitted
from detecture.model.networks.pixels import winners
from detecture.schemas import DetectureError, Run


def test_an_outline_moves_onto_the_photos_edge():
    truth = np.tile(np.arange(128) >= 70, (128, 1)).astype(np.uint8)
    photo = np.array([(200, 40, 40), (40, 40, 200)], np.uint8)[truth]
    coarse = torch.tensor([[[1.0, 0]], [[0, 1]]]).repeat_interleave(16, 2)  # split at 64
    assert np.array_equal(winners(fitted(coarse, photo), photo.shape), truth)


def test_a_demo_scene_is_split_and_described(mined_demo):
    photo, truth = pixels_of(next(Run(mined_demo).samples()))
    partition = segment(photo)
    assert score(truth, partition.labels).ari > 0.9
    assert len({region.description for region in partition.regions}) == len(partition.regions) > 1
    assert {region.annotator for region in partition.regions} == {"vocabulary"}
    areas = [region.area for region in partition.regions]
    assert areas == sorted(areas, reverse=True)


def test_one_texture_is_one_region_with_a_real_name():
    [region] = segment(pictures.gravel()).regions
    assert region.name in ("gravel", "pebbles") and region.area_fraction == 1


@pytest.mark.parametrize(("shape", "k", "count"), [((90, 60), 6, 6), ((1, 1), 2, 1), ((2, 3000), None, 1)])
def test_a_blank_photo_of_any_shape_gets_the_count_that_can_be_had(shape, k, count):
    partition = load_method().partition(np.full((*shape, 3), 90, np.uint8), k)
    assert partition.labels.shape == shape and len(partition.regions) == count


def test_eight_textures_and_other_levels_of_them_without_the_networks(monkeypatch):
    (photo, truth), method = mosaic(15), Clustering()
    usual = method.partition(photo)
    assert len(usual.regions) > 6 and score(truth, usual.labels).piou > 0.75
    monkeypatch.setattr("detecture.model.clustering.method.features_of", lambda *_: pytest.fail("a network ran"))
    coarse, fine = (len(method.at(detail).partition(photo.copy()).regions) for detail in (0, 1))
    assert coarse < len(usual.regions) < fine
    assert len(method.partition(photo, 20).regions) == 20
    photo[0, 0] += 1
    with pytest.raises(pytest.fail.Exception):
        method.partition(photo)


@pytest.mark.parametrize("detail", [-0.1, 1.1, float("nan")])
def test_a_detail_out_of_range_is_refused(detail):
    with pytest.raises(DetectureError, match="from 0 to 1"):
        Clustering().at(detail)


def test_it_does_not_import_transformers():
    program = "import sys, detecture.model.clustering.method; sys.exit('transformers' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_the_smooth_network_of_a_steel_comes_apart_from_its_matrix(data):
    labels = segment(data / "steel" / "examples" / "images" / "uhcs0124.tif", annotator=None).labels
    assert labels[240, 330] == 2 and labels[240, 100] == labels[240, 550] == 1


def test_real_two_texture_photos(data):
    assert evaluate(data / "rwtd", half="held-out", limit=3).scores["miou"].value > 0.8

import json
from pathlib import Path

import numpy as np
from skimage import data as pictures

from detecture.miner import export_hf
from detecture.miner.imaging.photos import encode_png
from detecture.miner.samples import make_sample
from detecture.model.verification import FeatureVerifier
from detecture.schemas import Export
from tests.support import banded_mask, run_miner


def test_a_split_texture_is_similar_and_two_in_one_region_are_mixed():
    brick, grass = (np.dstack([one[:256]] * 3) for one in (pictures.brick(), pictures.grass()))
    image, halves = encode_png(np.vstack([brick, grass])), banded_mask((1, 2), (512, 512))
    right, across = (FeatureVerifier().check(make_sample("a", image, labels)) for labels in (halves, halves.T.copy()))
    assert (right.tags, across.tags) == ([], ["similar_neighbours", "mixed_region"])
    assert min(right.distinctness) > max(across.distinctness) and max(right.mixture) < min(across.mixture)


def test_mine_verify_measures_once_and_the_export_carries_the_measures():
    command = "mine", "demo", "--limit", 2, "--verify", "--workers", 1, "--json"
    reports = [json.loads(run_miner(*command).stdout)["verification"] for _ in range(2)]
    assert [(report["checked"], report["new"]) for report in reports] == [(2, 2), (2, 0)]
    samples = list(Export(export_hf(Path("runs/demo-val"), exclude_tags=["similar_neighbours"]).out).samples())
    assert samples and all(
        one.distinctness >= 0.25 and one.mixture is not None for sample in samples for one in sample.regions
    )

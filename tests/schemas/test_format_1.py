"""A run and an export in format version 1. They must always open: never make these fixtures again."""

import shutil

import datasets
import numpy as np

from detecture.miner import explain, export_hf, review
from detecture.miner.samples import pixels_of
from detecture.schemas import Export, Run
from tests.support import ROOT

FIXTURES = ROOT / "tests" / "fixtures" / "v1"


def check(sample):
    photo, labels = pixels_of(sample)
    assert (sample.id, sample.tags, photo.shape) == ("demo_val_001", ["mixed_region"], (288, 384, 3))
    assert [region.area for region in sample.regions] == np.bincount(labels.ravel())[1:].tolist()
    assert [(region.class_name, region.name, region.annotator, region.mixture) for region in sample.regions] == [
        ("gravel", "gravel", "measured", 0.125),
        ("straw", "dry straw", "review", 0.5),
        ("plaster", "plaster", "measured", 0),
    ]


def test_the_run_opens_whole_and_can_be_used():
    run = Run(shutil.copytree(FIXTURES / "run", "run"))
    dropped, kept = run.all_samples()
    check(kept)
    assert dropped.dropped and dropped.described and run.scores()["accepted"].to_pylist() == [True, True]
    assert explain(run.path, kept.id).verdict.startswith("Accepted")
    assert list(Export(export_hf(run.path).out).samples()) == [kept]
    assert review(run.path).page.exists()


def test_the_export_opens_whole():
    [sample] = Export(FIXTURES / "export").samples()
    check(sample)
    [row] = datasets.load_dataset(str(FIXTURES / "export"), split="val")
    assert row["image"].size == row["label_map"].size == (384, 288)

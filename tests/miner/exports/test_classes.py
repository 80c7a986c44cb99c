import json

import datasets
import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from detecture.miner import export, export_hf
from detecture.schemas import DetectureError
from tests.miner.exports.corpora import mine_own, numbered, variants_of


def test_classes_are_joined_by_name_and_have_one_id_in_every_split_and_format():
    one = mine_own("one", numbered(6), ["Sky", "tree", "road, route"])
    two = mine_own("two", numbered(6, first_seed=50), ["tree-merged", "sand", "sky-other"])
    expected = {"folder": [3, 4, 1], "folder-2": [4, 2, 3]}  # from the top band down

    report = export_hf(one, two, val_share=0.5)
    assert report.classes == {1: "road", 2: "sand", 3: "sky", 4: "tree"}
    table = json.loads((report.out / "classes.json").read_text())
    assert table[3]["sources"] == {"folder": ["tree"], "folder-2": ["tree-merged"]}
    for row in datasets.load_dataset(str(report.out), split="train+val"):
        bands = [row["regions"][label - 1] for label in np.asarray(row["label_map"])[::20, 0]]
        assert [region["class_id"] for region in bands] == expected[row["source"]]
        assert [region["source_class_id"] for region in bands] == [1, 2, 3]

    coco, semantic = (export([one, two], format, val_share=0.5).out for format in ("coco", "semantic"))
    for split in ("train", "val"):
        document = COCO(coco / split / "annotations.json")
        assert {id_: category["name"] for id_, category in document.cats.items()} == report.classes
        for image in document.imgs.values():
            downwards = sorted(document.imgToAnns[image["id"]], key=lambda mask: mask["bbox"][1])
            painted = np.asarray(Image.open(semantic / "ann_dir" / split / f"{image['sample_id']}.png"))
            assert [mask["category_id"] for mask in downwards] == list(painted[::20, 0]) == expected[image["source"]]


def test_one_corpus_keeps_its_ids_unless_a_mask_cannot_hold_them():
    assert export(mine_own("one", numbered(1), ids=(7, 2, 90)), "coco").classes == {2: "grass", 7: "sand", 90: "water"}
    assert export(mine_own("two", numbered(1), ids=(7, 2, 255)), "coco").classes == {1: "grass", 2: "sand", 3: "water"}


def test_what_one_source_tells_apart_stays_apart():
    runs = mine_own("one", {"a.jpg": 0}, ["rock, wet", "rock, dry", "sand"]), mine_own("two", {"b.jpg": 1})
    assert list(export_hf(*runs).classes.values()) == ["grass", "rock, dry", "rock, wet", "sand", "water"]


def test_regions_with_no_class_have_a_category_in_coco_and_no_place_in_semantic():
    run = mine_own("one", numbered(2))
    variants = variants_of(run)
    assert COCO(export([run, variants], "coco").out / "annotations.json").cats[255]["name"] == "texture"
    assert export([run, variants], "semantic").left_out == {"with no class": 4}
    with pytest.raises(DetectureError, match="4 with no class"):
        export(variants, "semantic")

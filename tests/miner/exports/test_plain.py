import json
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from pycocotools.coco import COCO

from detecture.miner import export, mine
from detecture.miner.exports.plain import FORMATS
from detecture.miner.samples import pixels_of
from detecture.schemas import DetectureError, Run


def read(path):
    return np.asarray(Image.open(path))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_gives_back_each_region(demo_run):
    out = export(demo_run, "coco").out
    coco = COCO(out / "annotations.json")
    for image, sample in zip(coco.imgs.values(), Run(demo_run).samples(), strict=True):
        photo, labels = pixels_of(sample)
        assert np.array_equal(read(out / "images" / image["file_name"]), photo)
        for annotation, region in zip(coco.imgToAnns[image["id"]], sample.regions, strict=True):
            assert np.array_equal(coco.annToMask(annotation), labels == region.label)
            assert (annotation["area"], annotation["description"]) == (region.area, region.description)
            assert coco.cats[annotation["category_id"]]["name"] == region.class_name


def test_masks_are_the_label_maps(demo_run):
    out = export(demo_run, "masks", images=False).out
    for entry, sample in zip(json.loads((out / "regions.json").read_text()), Run(demo_run).samples(), strict=True):
        assert np.array_equal(read(out / entry["mask_path"]), pixels_of(sample)[1])
    assert not (out / "images").exists()


def test_the_authors_layout_can_be_moved(demo_run):
    out = export(demo_run, "metadata-json").out.rename("moved")
    for entry, sample in zip(json.loads((out / "metadata.json").read_text()), Run(demo_run).samples(), strict=True):
        photo, labels = pixels_of(sample)
        assert np.array_equal(read(out / entry["image_path"]), photo)
        for texture, region in zip(entry["textures"], sample.regions, strict=True):
            assert np.array_equal(read(out / texture["mask_path"]), 255 * (labels == region.label))
            assert texture["description"] == region.description


def test_the_authors_layout_needs_descriptions(corpus):
    run = mine("ade20k", root=corpus, annotator="none").run
    assert export(run, "masks").splits == {"val": 8}
    with pytest.raises(DetectureError, match="8 pending samples"):
        export(run, "metadata-json")


@pytest.mark.parametrize("format", FORMATS)
def test_no_id_leads_out_of_the_folder(corpus, format, tmp_path):
    run = mine("ade20k", root=corpus).run
    ids = ["../../../up", f"{tmp_path}/absolute", "..", "a\\..\\b", "C:x", "x" * 400, "new\nline", ".hidden"]
    for path in (run / "samples/000000.parquet", run / "annotations/000000.parquet"):
        pq.write_table(pq.read_table(path).set_column(0, "id", pa.array(ids)), path)

    out = export(run, format, out="a/b/out").out
    assert len([path for path in Path("a").rglob("*.jpg") if path.is_relative_to(out / "images")]) == 8
    assert sorted(os.listdir()) == ["a", "corpus", "runs"] and os.listdir("a") == ["b"] and os.listdir("a/b") == ["out"]

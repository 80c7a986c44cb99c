import json
import os
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import supervision
from PIL import Image
from pycocotools.coco import COCO

from detecture.miner import export, mine
from detecture.miner.exports.plain import FORMATS
from detecture.miner.samples import pixels_of
from detecture.schemas import DetectureError, Run
from tests.miner.exports.corpora import mine_own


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
    ids = ["../../../up", f"{tmp_path}/absolute", "..", "a\\..\\b", "C:x", "x" * 400, "new\nline", ".hidden"]
    run = mine("ade20k", root=corpus).run
    for path in [*run.glob("samples/*.parquet"), *run.glob("annotations/*.parquet")]:
        pq.write_table(pq.read_table(path).set_column(0, "id", pa.array(ids)), path)

    out = export(run, format, out="a/b/out").out
    assert len([path for path in Path("a").rglob("*.jpg") if path.is_relative_to(out)]) == 8
    assert sorted(os.listdir()) == ["a", "corpus", "runs"] and os.listdir("a") == ["b"] and os.listdir("a/b") == ["out"]


def test_supervision_reads_each_split_of_coco_with_the_same_classes(demo_run):
    out, samples = export(demo_run, "coco", val_share=0.4).out, {one.id: one for one in Run(demo_run).samples()}
    train, val = (
        supervision.DetectionDataset.from_coco(str(part / "images"), str(part / "annotations.json"), force_masks=True)
        for part in (out / "train", out / "val")
    )
    assert train.classes == val.classes
    for path, photo, found in [*train, *val]:
        sample = samples.pop(Path(path).stem)
        assert photo.shape[:2] == (sample.height, sample.width)
        assert np.array_equal(found.mask, [pixels_of(sample)[1] == region.label for region in sample.regions])
        assert [val.classes[place] for place in found.class_id] == [region.class_name for region in sample.regions]
    assert not samples


@pytest.mark.parametrize(("format", "index"), [("masks", "regions.json"), ("semantic", "samples.json")])
def test_datasets_reads_the_masks_through_their_index(demo_run, format, index, monkeypatch):
    samples = list(Run(demo_run).samples())
    monkeypatch.chdir(export(demo_run, format).out)
    rows = datasets.Dataset.from_json(index).cast_column("mask_path", datasets.Image())
    for row, sample in zip(rows, samples, strict=True):
        values = [0, *(one.label for one in sample.regions)]
        if format == "semantic":
            values = [255, *(one.class_id for one in sample.regions)]
        assert np.array_equal(row["mask_path"], np.take(values, pixels_of(sample)[1])) and row["source"] == "demo"


def test_datasets_reads_the_authors_layout(demo_run, monkeypatch):
    sample = next(Run(demo_run).samples())
    monkeypatch.chdir(export(demo_run, "metadata-json").out)
    textures = datasets.Dataset.from_list(datasets.Dataset.from_json("metadata.json")[0]["textures"])
    masks = textures.cast_column("mask_path", datasets.Image())["mask_path"]
    assert [np.count_nonzero(mask) for mask in masks] == [region.area for region in sample.regions]


@pytest.mark.parametrize(("names", "suffix"), [(["a.png", "b.jpg"], ".jpg"), (["a.png", "b.png"], ".png")])
def test_semantic_photos_have_one_suffix_and_each_id_its_name_and_colour(names, suffix):
    out = export(mine_own("one", dict(zip(names, range(2), strict=True))), "semantic").out
    settings = json.loads((out / "mmseg.json").read_text())
    assert (
        sorted(os.listdir(out / "img_dir/train")) == [f"a{suffix}", f"b{suffix}"] and settings["img_suffix"] == suffix
    )
    assert Image.open(out / f"img_dir/train/a{suffix}").format == {".jpg": "JPEG", ".png": "PNG"}[suffix]
    classes, palette = settings["metainfo"].values()
    assert [classes[id_] for id_ in np.unique(read(out / "ann_dir/train/a.png"))] == ["sand", "grass", "water"]
    assert len(palette) == len(classes)


@pytest.mark.parametrize("format", FORMATS)
def test_ids_that_differ_in_case_get_files_that_differ_by_more(format):
    out = export(mine_own("one", {"a.jpg": 0, "A.jpg": 1}), format).out
    files = [str(path).lower() for path in out.rglob("*.*")]
    assert len(set(files)) == len(files) and len(list(out.rglob("*.jpg"))) == 2


@pytest.mark.parametrize("format", ["semantic", "coco"])
def test_an_export_with_classes_can_be_mined_again(demo_run, format):
    out = export(demo_run, format).out
    table = out / "classes.json" if format == "coco" else None
    again = mine("folder", root=out, classes=table, threshold=0, recipe="paper", annotator="none", workers=1).run

    def classes(run):
        return {one.id: {region.class_name for region in one.regions} for one in Run(run).samples(pictures=False)}

    assert classes(again) == classes(demo_run)

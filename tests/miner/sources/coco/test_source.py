import json
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from detecture.miner.imaging.rejection import Unusable
from detecture.miner.sources import list_source
from detecture.miner.sources.coco.shapes import paint, runs_of
from detecture.miner.stages.recipe import load_recipe
from detecture.schemas import DetectureError
from tests.support import GRASS, PERSON, SKY, TREE

IMAGE = {"id": 7, "file_name": "a.jpg", "height": 60, "width": 80}
PERSON_OUTLINE = [70, 50, 75, 50, 75, 52, 70, 52]
FUZZ = settings(
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
NUMBERS = st.integers(-5, 100) | st.integers() | st.floats()
JSON = st.recursive(
    st.none() | NUMBERS | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.sampled_from(["size", "counts", "id"]), inner),
    max_leaves=12,
)


def rle(region):
    code = coco_mask.encode(np.asfortranarray(region, np.uint8))
    return code | {"counts": code["counts"].decode()}


def plain_runs(region):
    return np.diff(np.flatnonzero(np.diff(np.r_[0, region.T.ravel()])), prepend=0, append=region.size).tolist()


def document(shapes, first=1, image=IMAGE):
    """`shapes` maps each category's name to its segmentation."""
    return {
        "images": [image],
        "categories": [{"id": id_, "name": name} for id_, name in enumerate(shapes, first)],
        "annotations": [
            {"id": id_, "image_id": image["id"], "category_id": id_, "segmentation": shape}
            for id_, shape in enumerate(shapes.values(), first)
        ],
    }


@pytest.fixture
def stuff(scene):
    """The textures, with the grass going on behind the person."""
    return {"sky": scene == SKY, "tree": scene == TREE, "grass": np.isin(scene, (GRASS, PERSON))}


def masks_of(**options):
    return {item.id: item.mask.read() for item in list_source("coco", load_recipe(), **options).items}


@pytest.mark.parametrize("first", [0, 1, 100_000])
@pytest.mark.parametrize("encode", [rle, lambda region: {"size": [60, 80], "counts": plain_runs(region)}, plain_runs])
def test_polygons_and_each_rle_score_as_the_picture_does(put, mined, stuff, expected, encode, first):
    shapes = {"person": [PERSON_OUTLINE]} | {name: encode(region) for name, region in stuff.items()}
    put("c/train/_annotations.coco.json", json.dumps(document(shapes, first)))
    put("c/train/a.jpg")
    put("c/test/a.jpg", b"another photo")
    run = mined("coco", root="c")
    assert run.rows == {"a": expected}
    assert (run.info.public, run.info.terms, run.info.split) == (False, "own", "train")


@pytest.mark.parametrize("named", [None, ["stuff_val.json"], ["c/annotations/instances_val.json", "stuff_val.json"]])
def test_objects_count_from_a_second_file_with_its_own_ids(put, mined, stuff, expected, named):
    put("c/annotations/stuff_val.json", json.dumps(document({name: rle(region) for name, region in stuff.items()})))
    put("c/annotations/instances_val.json", json.dumps(document({"person": PERSON_OUTLINE}, image=IMAGE | {"id": 1})))
    put("c/annotations/captions_val.json", "{}")
    put("c/val/a.jpg")
    assert mined("coco", root="c", annotations=named).rows == {"a": expected}


def test_panoptic_pictures_and_pixel_maps_score_as_the_picture_does(put, mined, scene, expected):
    categories = {SKY: "sky-other-merged", TREE: "tree-merged", GRASS: "grass-merged", PERSON: "gnome"}
    segments = [{"id": id_ * 0x010203, "category_id": id_} for id_ in categories]
    content = {
        "images": [IMAGE | {"file_name": "a.png"}],
        "categories": [{"id": id_, "name": name, "isthing": int(id_ == PERSON)} for id_, name in categories.items()],
        "annotations": [{"image_id": 7, "file_name": "a.png", "segments_info": segments}],
    }
    put("p/annotations/panoptic_val2017.json", json.dumps(content))
    put("p/annotations/panoptic_val2017/a.png", np.dstack([3 * scene, 2 * scene, scene]))
    put("p/val2017/a.png")
    assert mined("coco", root="p").rows == {"a": expected}

    put("s/images/val2017/000000000009.jpg")
    values = np.array([255, 156, 168, 123, 0], np.uint8)[np.unique(scene, return_inverse=True)[1]]
    put("s/annotations/val2017/000000000009.png", values)
    put("s/stuff_val2017_pixelmaps/000000000009.png", values + 1)
    for masks in (None, "stuff_val2017_pixelmaps"):
        assert mined("coco", root="s", masks=masks).rows == {"000000000009": expected}


@pytest.mark.parametrize(
    "shape, cause",
    [
        ([], "no polygon or RLE"),
        ({"size": [80, 60], "counts": [4800]}, r"size \[80, 60\]"),
        ({"counts": [10, 10**9]}, "does not add up"),
        ({"counts": "ooooooooooooo1"}, "does not add up"),
        ([[0, 0, 1e9, 0, 5, 5]], "far outside"),
        ([[0, 0, float("nan"), 0, 5, 5]], "out of range"),
        ([[0, 0, 80, 60] * 1000], "times as long"),
    ],
)
def test_a_bad_shape_is_named(put, mined, shape, cause):
    put("c/a.jpg")
    put("c/labels.json", json.dumps(document({"sky": shape})))
    with pytest.raises(DetectureError, match=f"a.jpg's mask: annotation 1: .*{cause}"):
        mined("coco", root="c")


def test_no_photo_stands_in_for_a_missing_namesake(put, mined, stuff):
    content = document({"sky": rle(stuff["sky"])}, image=IMAGE | {"file_name": "north\\a.jpg"})
    for id_, name in enumerate(["south/a.jpg", "b.jpg", "D:/photos/c.jpg"]):
        content["images"].append(IMAGE | {"id": id_, "file_name": name})
    put("c/train.json", json.dumps(content))
    for name in ("train/north/a.jpg", "val/b.jpg", "train/c.jpg"):
        put(f"c/{name}")
    reasons = {id_: row["reason"] for id_, row in mined("coco", root="c").rows.items()}
    assert reasons == {"north/a": "low_score", "south/a": "missing_photo", "b": "missing_photo", "c": "low_score"}


def test_a_file_name_cannot_lead_out_of_the_corpus(put, mined, stuff):
    secret = put("secret.jpg")
    put("c/labels.json", json.dumps(document({"sky": rle(stuff["sky"])}, image=IMAGE | {"file_name": str(secret)})))
    with pytest.raises(DetectureError, match="is not among the photos"):
        mined("coco", root="c")


@FUZZ
@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99), st.floats(0, 1))
def test_runs_are_decoded_as_pycocotools_encodes_them(height, width, seed, density):
    region = np.random.default_rng(seed).random((height, width)) < density**4
    columns = np.zeros(region.size, np.uint16)
    paint(columns, runs_of(rle(region), height, width)[0], 1)
    assert (region == columns.reshape(width, height).T).all()


@FUZZ
@given(JSON | st.lists(st.lists(NUMBERS), max_size=3) | st.fixed_dictionaries({"counts": st.text("0123OPQo_`")}))
def test_any_segmentation_gives_runs_that_fit_or_an_error(segmentation):
    with suppress(ValueError):
        assert all(runs.sum() == 4800 and runs.min() >= 0 for runs in runs_of(segmentation, 60, 80))


@FUZZ
@given(st.sampled_from(["images", "categories", "annotations"]), st.data(), JSON)
def test_any_value_in_a_file_gives_a_mask_or_a_message(put, part, choices, value):
    content = json.loads(json.dumps(document({"sky": [PERSON_OUTLINE]})))
    field = choices.draw(st.sampled_from([None, *content[part][0]]))
    content[part] = [content[part][0] | {field: value}] if field else value
    put("c/a.jpg", b"")
    put("c/labels.json", json.dumps(content))
    with suppress(DetectureError, Unusable):
        items = list_source("coco", load_recipe(), root="c").items
        assert all(item.problem or item.mask.read().ndim == 2 for item in items)


def stated_areas(path):
    content, areas = json.loads(path.read_text()), Counter()
    stems = {image["id"]: image["file_name"].removesuffix(".jpg") for image in content["images"]}
    for annotation in content["annotations"]:
        for segment in annotation.get("segments_info", [annotation]):
            areas[stems[annotation["image_id"]], segment["category_id"]] += segment["area"]
    return areas


def found_areas(masks):
    counts = {stem: np.bincount(mask.ravel()) for stem, mask in masks.items()}
    return Counter({(stem, id_): areas[id_] for stem, areas in counts.items() for id_ in areas.nonzero()[0] if id_})


def test_real_areas_are_those_in_the_json(data):
    panoptic = data / "coco-panoptic"
    assert found_areas(masks_of(root=panoptic)) == stated_areas(panoptic / "panoptic_examples.json")

    found = found_areas(masks_of(root=data / "coco"))
    stuff = stated_areas(data / "coco/annotations/stuff_train2017.json")
    assert {key: found[key] for key in stuff if key[1] != 183} == {key: stuff[key] for key in stuff if key[1] != 183}
    for stem, other in ((stem, area) for (stem, id_), area in stuff.items() if id_ == 183):  # all the things
        assert sum(area for (one, id_), area in found.items() if one == stem and not 92 <= id_ < 183) >= other
    things = stated_areas(data / "coco/annotations/instances_train2017.json")
    assert np.median([found[key] / area for key, area in things.items()]) == pytest.approx(1, abs=0.01)


def test_real_corpora_keep_their_terms_and_are_not_taken_for_public(data, mined):
    run = mined("coco", root=data / "coco-panoptic")
    assert (run.info.public, run.info.terms) == (False, "coco")
    run = mined("coco", root=data / "coco-stuff", split="train", score_only=True)
    assert (run.info.public, run.info.terms) == (False, "coco")
    assert run.rows["000000203744"]["texture_fraction"] == pytest.approx((181_276 + 57_059) / (640 * 382))


@pytest.mark.parametrize("spelt", [str, float, "{:03d}".format])
def test_ids_are_the_same_however_they_are_written(put, stuff, spelt):
    content = document({name: rle(region) for name, region in stuff.items()}, first=0)
    put("c/a.jpg")
    put("c/labels.json", json.dumps(content))
    plain = masks_of(root="c")["a"]
    content["categories"] = [one | {"id": spelt(one["id"])} for one in content["categories"]]
    content["annotations"] = [one | {"image_id": spelt(7)} for one in content["annotations"]]
    put("c/labels.json", json.dumps(content))
    assert (masks_of(root="c")["a"] == plain).all()


@pytest.mark.parametrize(
    "image, mask",
    [
        ({"width": None}, {}),
        ({"height": "?"}, {}),
        ({"file_name": None}, {}),
        ({"id": None}, {}),
        ({}, {"category_id": None}),
    ],
)
def test_a_bad_entry_costs_only_its_image(put, listed, stuff, image, mask):
    content = document({"sky": rle(stuff["sky"])})
    content["images"].append(IMAGE | {"id": 8, "file_name": "b.jpg"} | image)
    content["annotations"].append(content["annotations"][0] | {"image_id": 8} | mask)
    put("c/labels.json", json.dumps(content))
    put("c/a.jpg")
    put("c/b.jpg")
    good, bad = listed("coco").labels.values()
    assert good[0][0] == "sky" and "labels.json" in bad

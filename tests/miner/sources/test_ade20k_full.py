import json

import numpy as np
import pytest
from PIL import Image

from detecture.miner.sources import list_source
from detecture.miner.stages.recipe import load_recipe
from detecture.schemas import DetectureError
from tests.support import GRASS, PERSON, SKY, TREE

CLASSES = {SKY: (2420, "sky"), TREE: (2855, "tree"), GRASS: (1125, "grass, lawn"), PERSON: (3113, "gnome, façade")}


def test_scores_as_the_picture_does_and_names_what_it_counts_as_objects(put, mined, scene, expected, capsys):
    ids = np.vectorize(lambda id_: CLASSES.get(id_, (0,))[0])(scene)
    instances = np.arange(80) // 10 + 0 * ids
    stem = "c/images/ADE/validation/nature/ADE_val_00000001"
    objects = [{"name_ndx": id_, "name": name, "parts": {"part_level": 0}} for id_, name in CLASSES.values()]
    put(f"{stem}.jpg")
    put(f"{stem}_seg.png", np.dstack([ids // 256 * 10, ids % 256, instances]).astype(np.uint8))
    put(f"{stem}.json", json.dumps({"annotation": {"object": objects}}, ensure_ascii=False).encode("latin-1"))
    put(f"{stem}_parts_1.png", scene)
    put(f"{stem}/instance_000_ADE_val_00000001.png", scene)

    run = mined("ade20k-full", root="c")
    assert (run.rows, run.info.split) == ({"ADE_val_00000001": expected}, "val")
    assert "Counted as objects for want of a known kind: 1 name, most often gnome" in capsys.readouterr().err
    amended = mined("ade20k-full", root="c", classes=put("table.csv", "id,kind\n3113,texture"))
    assert amended.rows["ADE_val_00000001"]["object_fraction"] == 0


def test_the_other_release_is_pointed_to(corpus, mined):
    with pytest.raises(DetectureError, match="the source is ade20k"):
        mined("ade20k-full", root=corpus)


def test_real_masks_hold_the_classes_and_the_instance_that_the_json_states(data):
    for item in list_source("ade20k-full", load_recipe(), root=data / "ade20k-full").items:
        path = data / "ade20k-full" / item.photo.name
        objects = json.loads(path.with_suffix(".json").read_text("latin-1"))["annotation"]["object"]
        mask = item.mask.read()
        wholes = {one["name_ndx"] for one in objects if not one["parts"]["part_level"]}
        assert set(np.bincount(mask.ravel()).nonzero()[0]) == wholes | {0}
        visible = np.asarray(Image.open(path.parent / objects[0]["instance_mask"])) == 255
        assert (mask[visible] == objects[0]["name_ndx"]).all()


@pytest.mark.parametrize("folder", ["images/ADE/training/home", "."])
def test_the_frames_are_in_the_training_split(put, folder):
    for stem in (f"{folder}/ADE_train_00000001", f"{folder}/ADE_frame_00000001", "validation/ADE_val_00000001"):
        put(f"c/{stem}.jpg")
        put(f"c/{stem}_seg.png")
    corpus = list_source("ade20k-full", load_recipe(), root="c", split="train")
    assert ([item.id for item in corpus.items], corpus.terms) == (
        ["ADE_frame_00000001", "ADE_train_00000001"],
        "ade20k",
    )

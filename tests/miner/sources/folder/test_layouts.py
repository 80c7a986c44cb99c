import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from detecture.miner import export
from detecture.miner.samples import pixels_of
from detecture.schemas import DetectureError
from tests.support import GRASS, PERSON, SKY, TREE, photo_for

# A photo, its mask, the id, and other files that lie around.
LAYOUTS = [
    ("{}.jpg", "{}_mask.png", "{}"),
    ("{}.jpg", "{}.png", "{}"),
    ("{}.png", "{}_lab.png", "{}"),
    ("{}.png", "{}.tif", "{}"),
    ("{}_sat.jpg", "{}_mask.png", "{}"),
    ("{}_x.png", "{}_y.png", "{}"),
    ("img_{}.png", "mask_{}.png", "{}"),
    ("export/valid/{}_jpg.rf.0a1b.jpg", "export/valid/{}_jpg.rf.0a1b_mask.png", "{}_jpg.rf.0a1b"),
    ("{}/img.png", "{}/label.png", "{}", "{}/label_viz.png"),
    ("{}.jpg", "masks/{}.png", "{}"),
    ("images/{}.png", "images/{}-seg.png", "{}"),
    ("images/{}.jpg", "masks/{}GT.png", "{}"),
    ("images/{}.jpg", "labels_color/{}_1.png", "{}"),
    ("images/{}_img.jpg", "masks/{}_ids.png", "{}"),
    ("images/{}_0000.png", "labels/{}.png", "{}"),
    ("images/{}_training.tif", "masks/{}_manual1.png", "{}"),
    ("images/{}.jpg", "masks/{}.jpg.mask.png", "{}"),
    ("images/{}.jpg", "masks/{}_label.png", "{}", "masks/{}_color.png", "masks/{}_label_noBoundary.png"),
    ("images/{}_rgb.jpg", "masks/{}.png", "{}", "images/{}_nir.jpg"),
    ("images/image{}.jpg", "masks/mask{}.png", "{}"),
    ("2_Ortho_RGB/{}_RGB.tif", "5_Labels_all/{}_label.tif", "{}"),
    ("wrap/rgb/{}.jpg", "wrap/GroundTruth/{}.png", "{}"),
    ("val/{}.jpg", "val_labels/{}_L.png", "{}", "train/z.jpg", "train_labels/z_L.png"),
    ("val/{}.jpg", "valannot/{}.png", "{}"),
    ("ds/img/{}.jpg", "ds/masks_machine/{}.png", "{}", "ds/masks_human/{}.png", "ds/masks_instances/{}.png"),
    ("Tile {}/images/part.jpg", "Tile {}/masks/part.png", "Tile {}/part"),
    ("Val/Urban/images_png/{}.png", "Val/Urban/masks_png/{}.png", "{}", "Train/R/images/z.png", "Train/R/masks/z.png"),
    ("site{}/images/val/a.jpg", "site{}/masks/val/a.png", "site{}/a", "site1/images/train/z.jpg"),
    ("img_dir/val/{}.jpg", "ann_dir/val/{}.png", "{}", "img_dir/train/z.jpg", "ann_dir/train/z.png"),
]  # fmt: skip


@pytest.mark.parametrize("stems", [["1"], ["1", "10", "11", "2"]], ids=len)
@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout[1])
def test_layouts(put, listed, scene, table, labels, layout, stems):
    photo, mask, id_, *others = layout
    if len(stems) == 1 and (id_.endswith(("/part", "/a")) or "_0000" in photo):  # one file shows no pattern
        stems = ["1", "2"]
    for stem in stems:
        put(f"c/{photo.format(stem)}")
        put(f"c/{mask.format(stem)}", scene)
        for other in others:
            put(f"c/{other.format(stem)}", scene[::-1])
    corpus = listed(classes=table)
    assert corpus.labels == {id_.format(stem): labels for stem in stems}
    assert {item.photo.name for item in corpus.items} == {photo.format(stem) for stem in stems}


@pytest.mark.parametrize(
    "mask, options",
    [
        ("v/a_mask.png", {"images": "v", "masks": "v"}),
        ("v/a_mask.png", {"images": "v", "masks": "c/v/../v"}),
        ("v/a_mask.png", {"images": "v", "masks": "link"}),
        ("v/a_mask.png", {"masks": "v/*_mask.png"}),
        ("v/m/a.png", {"images": "v", "masks": "v/m"}),
        ("a.png", {"images": "v", "masks": "."}),
    ],
)
def test_no_file_is_its_own_mask(put, listed, scene, table, labels, mask, options):
    put("c/v/a.png")
    put(f"c/{mask}", scene)
    Path("link").symlink_to("c/v")
    corpus = listed(classes=table, **options)
    assert (corpus.labels, corpus.items[0].photo.read()) == ({"a": labels}, Path("c/v/a.png").read_bytes())


def test_names_that_only_look_alike_do_not_pair(put, listed, scene, table):
    for photo, mask in [("p_1", "p_2"), ("img1", "img10"), ("sea", "sky")]:
        put(f"{photo}/images/{photo}.jpg")
        put(f"{photo}/masks/{mask}.png", scene)
        assert set(listed(root=photo, classes=table).labels.values()) == {"unpaired"}


def test_two_sets_of_masks_are_a_question_with_a_mend_that_works(put, listed, scene, table, labels):
    for stem in "ab":
        put(f"c/images/{stem}.jpg")
        put(f"c/masks/{stem}_anna.png", scene)
        put(f"c/masks/{stem}_ben.png", scene)
    with pytest.raises(DetectureError, match=r"such as --masks '(masks/\*_\w+\.\*)'") as refusal:
        listed(classes=table)
    assert listed(classes=table, masks=str(refusal.value).split("'")[1]).labels == {"a": labels, "b": labels}


def test_photos_alone_are_sent_to_their_source(put, listed):
    for name in ("a.png", "a.jpg", "b_left.png", "b_right.png"):
        put(f"c/{name}")
    with pytest.raises(DetectureError, match="Only `mine photos` needs no masks"):
        listed()


def test_scenes_name_their_own_folders_and_an_export_among_them_is_no_scene(put, mined, listed, scene, table, capsys):
    for name in ("north", "south"):
        put(f"c/{name}/left/a.jpg")
        put(f"c/{name}/right/a.png", scene)
        put(f"d/{name}/images/a.jpg")
        put(f"d/{name}/masks/a.png", scene)
    assert list(listed(classes=table, images="left", masks="right").labels) == ["north/a", "south/a"]
    export(mined("folder", root="d", classes=table, annotator="measured").path, format="masks", out="d/export")
    capsys.readouterr()
    assert list(listed(root="d", classes=table).labels) == ["north/a", "south/a"]
    assert "masks in north/masks, with photos in north/images, and 1 more like that: 2 pairs" in capsys.readouterr().err


def test_a_folder_beside_a_split_is_named_and_can_be_chosen(put, listed, scene, table, capsys):
    for name in ("examples", "test"):
        put(f"c/{name}/images/{name}.jpg")
        put(f"c/{name}/masks/{name}.png", scene)
    assert list(listed(classes=table).labels) == ["test"]
    assert "Left out beside test: examples" in capsys.readouterr().err
    assert list(listed(classes=table, split="examples").labels) == ["examples"]


@pytest.mark.parametrize("spelt", ["top\\{}\\{}", "./{}/{}", "/{}/{}"])
def test_zips_as_other_tools_write_them(put, listed, scene, table, labels, spelt):
    with zipfile.ZipFile("c.zip", "w") as archive:
        archive.writestr(spelt.format("images", ""), b"")
        archive.writestr(spelt.format("images", "a.jpg"), put("a.jpg").read_bytes())
        archive.writestr(spelt.format("masks", "a.png"), put("a.png", scene).read_bytes())
    assert listed(root="c.zip", classes=table).labels == {"a": labels}


@pytest.mark.parametrize(
    "mask",
    [
        "masks/{}-annotation-7-by-1-tag-{}-0.png",
        "masks/{}-annotation-7-by-jo-ann@my-lab.org-brush-{}-0.npy",
        "masks/{}_{}.png",
        "masks/{}_class_{}_mask.png",
        "masks/{1}_{0}.png",
        "masks/{1}/{0}.png",
        "masks/{1}/{0}_mask.png",
        "masks/{}/{}.png",
        "images/{}_{}.png",
    ],
)
@pytest.mark.parametrize("with_table", [False, True])
def test_a_mask_for_each_class(put, listed, scene, names, table, labels, mask, with_table):
    for stem in ("task-1", "task-12"):
        put(f"c/images/{stem}.jpg")
        for id_ in (SKY, TREE, GRASS, PERSON):
            inside = np.isin(scene, (id_, PERSON if id_ == GRASS else id_)) * np.uint8(
                255
            )  # the person is on the grass
            path = put(f"c/{mask.format(stem, names[id_])}", b"" if mask.endswith("npy") else inside)
            if mask.endswith("npy"):
                np.save(path, inside)
    assert listed(classes=table if with_table else None).labels == {"task-1": labels, "task-12": labels}


def test_label_studios_doubtful_exports_are_named(put, listed, scene):
    put("c/images/beach.jpg")
    for work in (1, 2):
        put(f"c/masks/task-1-annotation-{work}-by-1-tag-sky-0.png", scene == SKY)
    with pytest.raises(DetectureError, match="needs a photo called task-1"):
        listed()
    put("c/images/task-1.jpg")
    assert listed().labels["task-1"] == "task-1 has the annotations 1 and 2; keep the masks of one"


def test_a_coco_export_needs_no_source_and_coco_names_the_other(put, listed):
    put("c/images/a.jpg")
    put("c/labels/a.txt", "0 0 0 1 0 1 1")
    with pytest.raises(DetectureError, match="use the source folder"):
        listed("coco")
    image, shape = {"id": 1, "file_name": "a.jpg", "width": 80, "height": 60}, [[0, 0, 80, 0, 80, 60, 0, 60]]
    content = {"images": [image], "categories": [{"id": 1, "name": "sky"}]}
    content["annotations"] = [{"image_id": 1, "category_id": 1, "segmentation": shape}]
    for number, (document, photo) in enumerate(
        [("result", "images/a"), ("annotations/x", "images/a"), ("train/_x", "train/a")]
    ):
        put(f"{number}/{document}.json", json.dumps(content))
        put(f"{number}/{photo}.jpg")
        assert listed(root=str(number)).labels == {"a": [["sky"] * 80] * 60}


@pytest.mark.parametrize("stem", ["000032", "2007_000032"])
def test_voc_has_its_own_classes(put, listed, stem):
    put(f"c/JPEGImages/{stem}.jpg")
    put(f"c/SegmentationClass/{stem}.png", np.array([[15, 255]], np.uint8))
    assert listed().labels == {stem: [["person", ""]]}


def test_deep_photos_share_a_scale_that_is_in_their_stamps_and_not_the_settings(put, mined, listed, scene, table):
    grey = photo_for(scene)[..., 0].astype(np.uint16)
    put("c/images/dark.png", grey * 2)
    put("c/masks/dark.png", scene)
    before = listed(classes=table)
    put("c/images/bright.tif", grey * 16)
    put("c/masks/bright.png", scene)
    after = listed(classes=table)
    assert before.settings == after.settings and before.items[0].photo.stamp(True) != after.items[1].photo.stamp(True)
    means = {one.id: pixels_of(one)[0].mean() for one in mined("folder", root="c", classes=table).all_samples()}
    assert means == pytest.approx({"bright": grey.mean(), "dark": grey.mean() / 8}, abs=1)


def test_each_split_of_one_folder_has_its_list_and_a_stray_file_mixes_none(put, listed, scene, table, labels, capsys):
    for split in ("train", "valid"):
        put(f"c/{split}/{split}.jpg")
        put(f"c/{split}/{split}_mask.png", scene)
        put(f"c/{split}/_classes.csv", table.read_text())
    put("c/cover.jpg")
    assert listed().labels == {"valid": labels}
    assert "in no split's folder: 1 file, such as cover.jpg" in capsys.readouterr().err


def test_several_exports_keep_their_splits_and_must_agree_on_their_classes(put, listed):
    for task in ("one", "two"):
        for split in ("train", "val"):
            put(f"c/{task}/JPEGImages/{task}{split}.jpg")
            put(f"c/{task}/SegmentationClass/{task}{split}.png", np.array([[1]], np.uint8))
            put(f"c/{task}/SegmentationClass/{task}{split}.npy", b"the same mask")
            put(f"c/{task}/ImageSets/Segmentation/{split}.txt", f"{task}{split}")
        put(f"c/{task}/class_names.txt", "_background_\nsky\ntree")
    assert listed().labels == {"oneval": [["sky"]], "twoval": [["sky"]]}
    put("c/two/class_names.txt", "_background_\ntree\nsky")
    with pytest.raises(DetectureError, match="list different classes"):
        listed()


def test_two_folders_that_may_be_the_photos_are_a_question(put, listed, scene, table, labels):
    for folder, content in {"raw": None, "rgb": None, "masks": scene}.items():
        put(f"c/{folder}/a.png", content)
    with pytest.raises(DetectureError, match=r"any of raw, rgb, masks\. Give --images"):
        listed(classes=table)
    assert listed(classes=table, images="rgb").labels == {"a": labels}


def test_scenes_may_each_have_their_own_ending_and_a_list_is_known_by_its_content(put, listed):
    for stem, ending in {"a": "", "b": "_gt", "c": "-mask"}.items():
        put(f"c/{stem}/images/{stem}.jpg")
        put(f"c/{stem}/masks/{stem}{ending}.png", np.array([[1]], np.uint8))
    put("c/classes.json", '{"epochs": 3}')
    put("c/config.json", '{"labels": [{"name": "void"}, {"name": "sky"}]}')
    assert listed().labels == {stem: [["sky"]] for stem in "abc"}

import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from detecture.miner import draft_classes
from detecture.miner.samples import pixels_of
from detecture.miner.sources import list_source
from detecture.miner.stages.recipe import load_recipe
from detecture.schemas import DetectureError
from tests.support import GRASS, PERSON, SKY, TREE

ACCENT, LOOSE_ACCENT = "\xe9", "e\u0301"  # macOS stores the second
COLOURS = np.random.default_rng(0).integers(1, 256, (256, 3), np.uint8)


def paletted(indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.asarray(palette, np.uint8).ravel().tolist())
    return image


def test_every_form_of_a_mask_gives_the_same_scores(put, mined, scene, names, expected):
    wide = {SKY: 300, TREE: 40_000, GRASS: 65_535}
    rows = [f"{id_},{name},#{COLOURS[id_].tobytes().hex()}" for id_, name in names.items()]
    put(
        "corpus/classes.csv",
        "\n".join(["id,name,colour", *rows, *(f"{new},{names[id_]}," for id_, new in wide.items())]),
    )
    values, compact = np.unique(scene, return_inverse=True)
    opaque = np.full_like(scene, 255)
    forms = {
        "grey.png": scene,
        "grey tiff.tif": scene,
        "grey bitmap.bmp": scene,
        "grey with alpha.png": np.dstack([scene, opaque]),
        "grey as RGB.png": np.dstack([scene] * 3),
        "grey optimised.png": paletted(compact, values[:, None].repeat(3, 1)),
        "palette.png": paletted(scene, COLOURS),
        "palette of other colours.png": paletted(scene, 255 - COLOURS),
        "palette as GIF.gif": paletted(scene, COLOURS),
        "16-bit.png": np.vectorize(lambda id_: wide.get(id_, id_))(scene.astype(int)).astype(np.uint16),
        "32-bit.tif": scene.astype(np.int32),
        "float.tif": scene.astype(np.float32),
        "colour.png": COLOURS[scene],
        "colour with alpha.png": np.dstack([COLOURS[scene], opaque]),
        "colour optimised.png": paletted(compact, COLOURS[values]),
        "colour lossless.webp": COLOURS[scene],
        "twice the size.png": scene.repeat(2, 0).repeat(2, 1),
    }
    for name, mask in forms.items():
        put(f"corpus/masks/{name}", mask, **{"lossless": True} if name.endswith("webp") else {})
        put(f"corpus/images/{name.partition('.')[0]}.jpg")
    assert mined("folder", root="corpus").rows == {name.partition(".")[0]: expected for name in forms}


def test_photos_as_they_come_stay_aligned_with_their_masks(put, mined, scene, table, expected):
    photo = np.array([[0, 0, 0], [90, 90, 90], [170, 170, 170], [250, 250, 250]], np.uint8)[
        np.digitize(scene, [3, 5, 10])
    ]
    image, turned = Image.fromarray(photo), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    forms = {
        "grey.JPG": image.convert("L"),
        "cmyk.jpeg": image.convert("CMYK"),
        "alpha.png": image.convert("RGBA"),
        "deep.png": photo[..., 0].astype(np.uint16) * 257,
        "web.webp": image,
        "café au lait.TIFF": image,
    }
    for name, picture in forms.items():
        put(f"images/{name}", picture)
        put(f"masks/{name.partition('.')[0].replace(ACCENT, LOOSE_ACCENT)}.PNG", scene)
    for name, mask in {
        "upright.jpg": scene,
        "stored.jpg": np.rot90(scene),
        "turned.tif": scene,
        "w.webp": scene,
    }.items():
        put(f"images/{name}", np.rot90(photo), exif=turned)
        put(f"masks/{name.partition('.')[0]}.png", mask)
    for litter in ("images/.DS_Store", "images/._grey.JPG", "masks/._grey.png", "images/Thumbs.db"):
        put(litter, b"\0\5\26\7")

    run = mined("folder", classes=table)
    assert list(run.rows.values()) == [expected] * 10
    for sample in run.all_samples():
        stored, labels = pixels_of(sample)
        assert np.abs(stored.astype(int) - photo).mean() < 3, sample.id
        assert ((labels == 1) == (scene == SKY)).all(), sample.id


def test_each_fault_is_named_and_the_run_goes_on(put, mined, scene, table):
    upside_down = Image.Exif()
    upside_down[ExifTags.Base.Orientation] = 3
    masks = {"good.png": scene, "shape.png": scene[:40], "lossy.jpg": scene, "stray.png": scene + 1, "turn.png": scene}
    for name, mask in (masks | {"damaged.png": b"\x89PNG\r\n\x1a\n", "twice.png": scene, "twice.bmp": scene}).items():
        put(f"masks/{name}", mask)
        put(f"images/{name.partition('.')[0]}.jpg", **{"exif": upside_down} if name == "turn.png" else {})
    put("images/alone.jpg")
    put("masks/orphan.png", scene)
    put("images/phone.HEIC", b"\0\0\0\x18ftypheic")
    put("masks/phone.png", scene)

    rows = mined("folder", classes=table).rows
    assert {id_: row["reason"] for id_, row in rows.items()} == {
        "good": None,
        "shape": "size_mismatch",
        "lossy": "jpeg_mask",
        "stray": "unknown_class",
        "turn": "ambiguous_rotation",
        "damaged": "unreadable_mask",
        "twice": "ambiguous_pair",
        "alone": "missing_mask",
        "orphan": "missing_photo",
        "phone": "unreadable_photo",
    }
    assert all(f"/{id_}." in row["detail"] for id_, row in rows.items() if id_ != "good")


def test_zero_is_void_only_when_that_is_said(put, mined, scene, expected):
    put("images/a.jpg")
    put("masks/a.png", scene)
    table = put("table.csv", f"id,name\n{SKY},sky\n{TREE},tree\n{GRASS},grass\n{PERSON},person")
    with pytest.raises(DetectureError, match="no class has id 0"):
        mined("folder", classes=table)
    assert mined("folder", classes=table, void=[0]).rows["a"] == expected
    put("table.csv", table.read_text() + "\n0,sand")
    assert mined("folder", classes=table).rows["a"]["texture_fraction"] > expected["texture_fraction"]


def test_a_class_of_unknown_kind_is_named(put, mined, scene, table, capsys):
    for name, mask in {"a": scene, "b": np.where(scene == PERSON, 77, scene).astype(np.uint8)}.items():
        put(f"images/{name}.jpg")
        put(f"masks/{name}.png", mask)
    put("table.csv", table.read_text() + "77,skylight")
    assert mined("folder", classes=table).rows["b"]["detail"] == "masks/b.png: class 77 (skylight) has no kind"
    assert "No kind is known for skylight" in capsys.readouterr().err


@pytest.mark.parametrize("with_palette", [False, True])
def test_a_list_that_is_off_by_one_is_refused(put, mined, scene, with_palette):
    ids = np.digitize(scene, [1, 4, 6]).astype(np.uint8)
    put("images/a.jpg")
    put("masks/a.png", paletted(ids, COLOURS[:4]) if with_palette else ids)
    put("classes.txt", "sky\ntree\ngrass\n")
    with pytest.raises(DetectureError, match=r"run from 0 to 2, but masks/a\.png holds 3"):
        mined("folder")


@pytest.mark.parametrize(
    "photo, mask, options",
    [
        ("c/images/{split}/x/{id}.jpg", "c/masks/{split}/x/{id}.png", {}),
        ("c/{split}/Images/{id}.jpg", "c/{split}/Masks/{id}_mask.png", {}),
        ("c/export/v1/images/{split}/{id}.jpg", "c/export/v1/labels/{id}.jpg.png", {}),
        ("c/rgb/{split}/{id}.jpg", "elsewhere/{split}/{id}.png", {"images": "rgb", "masks": "elsewhere"}),
    ],
)
def test_splits_in_folders(put, mined, scene, table, expected, photo, mask, options):
    for split, id_ in {"training": "a", "valid": "b"}.items():
        put(photo.format(split=split, id=id_))
        put(mask.format(split=split, id=id_), scene)
    options |= {"root": "c", "classes": table}
    for asked, split, id_ in [(None, "val", "b"), ("train", "train", "a")]:
        run = mined("folder", split=asked, **options)
        assert (run.info.split, run.rows) == (split, {id_: expected})
    with pytest.raises(DetectureError, match=r"no split called test\. Give --split one of training, valid"):
        mined("folder", split="test", **options)


def test_a_zip_with_repeated_stems(put, mined, scene, table, expected):
    for folder in ("north", "south"):
        put(f"c/images/{folder}/a.jpg")
        put(f"c/masks/{folder}/a.png", scene)
    run = mined("folder", root=shutil.make_archive("c", "zip", ".", "c"), classes=table)
    assert run.rows == {"north/a": expected, "south/a": expected}
    assert (run.info.split, run.info.public, run.info.terms) == ("train", False, "own")


def test_voc_with_a_list_of_splits_and_its_palette_as_rgb(put, mined, scene, expected):
    ids = np.array([255, 1, 2, 3, 4], np.uint8)[np.unique(scene, return_inverse=True)[1]]
    voc = np.zeros((256, 3), np.uint8)
    voc[[1, 2, 3, 4, 255]] = (128, 0, 0), (0, 128, 0), (128, 128, 0), (0, 0, 128), (224, 224, 192)
    top = "c/VOCdevkit/VOC2012"
    shuffled = voc[[0, 4, 1, 2, 3, *range(5, 256)]]
    for name, mask in {"a": paletted(ids, voc), "b": voc[ids], "c": paletted(ids, shuffled), "d": ids}.items():
        put(f"{top}/JPEGImages/{name}.jpg")
        put(f"{top}/SegmentationClass/{name}.png", mask)
    put(f"{top}/ImageSets/Segmentation/train.txt", "d\n")
    put(f"{top}/ImageSets/Segmentation/val.txt", "a\r\nb\r\nc\r\n")
    with pytest.raises(DetectureError, match=r"no list of classes\. Draft a table"):
        mined("folder", root="c")
    put(f"{top}/class_names.txt", "_background_\nsky\ntree\ngrass\nperson")
    assert mined("folder", root="c").rows == dict.fromkeys("abc", expected)


def test_a_table_takes_cvats_colours_by_name(put, mined, scene, names, table, expected):
    lines = [f"{name}:{','.join(map(str, COLOURS[id_]))}::" for id_, name in names.items()]
    put("c/labelmap.txt", "\n".join(["# label:color_rgb:parts:actions", *lines]))
    put("c/JPEGImages/a.jpg")
    put("c/SegmentationClass/a.png", COLOURS[scene])
    put("c/ImageSets/Segmentation/default.txt", "a\n")
    assert mined("folder", root="c").rows == mined("folder", root="c", classes=table).rows == {"a": expected}


@pytest.mark.parametrize("ending, ids", [("labelIds", [0, 23, 21, 22, 24]), ("labelTrainIds", [255, 10, 8, 9, 11])])
@pytest.mark.parametrize("city, terms", [("ulm", "cityscapes"), ("mytown", "own")])
def test_cityscapes(put, mined, scene, expected, ending, ids, city, terms):
    stem = f"train/{city}/{city}_000001_000019"
    put(f"c/leftImg8bit/{stem}_leftImg8bit.png")
    put(f"c/gtFine/{stem}_gtFine_{ending}.png", np.array(ids, np.uint8)[np.unique(scene, return_inverse=True)[1]])
    put(f"c/gtFine/{stem}_gtFine_color.png", COLOURS[scene])
    run = mined("folder", root="c")
    assert run.rows == {f"{city}_000001_000019": expected}
    assert (run.info.terms, run.info.public) == (terms, False)


def test_a_missing_folder_is_named(put, mined):
    put("c/images/a.jpg")
    with pytest.raises(DetectureError, match="no folder called masks"):
        mined("folder", root="c")


def test_ade20k_takes_a_table_and_has_its_terms_only_with_its_own_names(put, mined, expected):
    run = mined("ade20k", root="reference", classes=put("table.csv", f"id,kind\n{GRASS},ambiguous"))
    assert run.rows["a"]["ambiguous_fraction"] == pytest.approx(
        expected["texture_fraction"] - run.rows["a"]["texture_fraction"]
    )
    assert run.rows["a"]["ambiguous_fraction"] > 0.3
    assert (run.info.public, run.info.terms) == (False, "own")


def test_real_ade20k_as_a_folder(data, mined):
    options = {"root": data / "ade20k-official-size", "score_only": True}
    assert mined("folder", void=[0], **options).rows == mined("ade20k", **options).rows


def test_real_exports_of_labelme_and_cvat(data, mined, put):
    voc = mined("folder", root=data / "voc-style")
    assert voc.rows["2011_000003"]["object_fraction"] == pytest.approx((873 + 32_900) / (500 * 338))
    assert not voc.info.public
    cvat = mined("folder", root=data / "cvat-export", classes=put("table.csv", "id,name,kind\n1,tool,object"))
    assert cvat.rows["SSI1"]["object_fraction"] == pytest.approx(26_450 / (1920 * 1080))


def test_coco_stuffs_list_is_not_read_off_by_one(data, mined):
    with pytest.raises(DetectureError, match="source coco"):
        mined("folder", root=data / "coco-stuff")


@pytest.mark.parametrize("name", ["steel", "aerial"])
def test_real_colour_masks_drafted_from_nothing_keep_each_colour_apart(data, name):
    root = data / name / "examples"
    corpus = list_source("folder", load_recipe(), root=root, classes=draft_classes(root=root, limit=4).out)
    colours = np.array([corpus.classes.by_id[id_].colour for id_ in sorted(corpus.classes.by_id)])
    for item in corpus.items[:4]:  # in aerial, two are palettes in different orders
        shown = np.asarray(Image.open(root / item.mask.name).convert("RGB"))
        assert (colours[item.mask.read() - min(corpus.classes.by_id)] == shown).all()

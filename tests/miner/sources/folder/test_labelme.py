import json
from base64 import b64encode

import numpy as np
import pytest
from PIL import ExifTags, Image

from detecture.schemas import DetectureError


def drawing(*shapes):
    shapes = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
    return json.dumps({"imageHeight": 60, "imageWidth": 80, "shapes": shapes})


SCENE = drawing(
    ("tree", "rectangle", [[0, 20], [80, 40]]),
    ("sky", "polygon", [[0, 0], [80, 0], [80, 20], [30, 20], [30, 25], [0, 25]]),
    ("Grass", "rectangle", [[80, 60], [0, 40]]),
    ("person", None, [[70, 50], [75, 50], [75, 52], [70, 52]]),
    ("__ignore__", "rectangle", [[60, 0], [80, 3]]),
    ("person", "point", [[5, 5]]),
)


@pytest.mark.parametrize("with_table", [False, True])
def test_shapes_score_as_the_picture_does(put, mined, expected, table, with_table):
    circle, brush = drawing(("sky", "circle", [[40, 30], [40, 50]])), drawing(("sky", "mask", [[0, 0], [9, 9]]))
    for name, content in {"a": SCENE, "circle": circle, "brush": brush, "cut": SCENE[:50]}.items():
        put(f"c/{name}.jpg")
        put(f"c/{name}.json", content)
    rows = mined("folder", root="c", classes=table if with_table else None).rows
    assert rows["a"] == expected
    assert rows["circle"]["texture_fraction"] == pytest.approx(np.pi * 20**2 / 4800, rel=0.02)
    assert rows["brush"]["detail"] == "brush.json: mask 1: it has no polygon or RLE"
    assert rows["cut"]["detail"].startswith("cut.json is not LabelMe's JSON")


def test_masks_and_turned_rectangles(put, listed):
    patch = b64encode(put("patch.png", np.tri(60, 4, dtype=bool)).read_bytes()).decode()
    content = json.loads(drawing(("sky", "oriented_rectangle", [[0, 0], [80, 0], [80, 60], [0, 60]])))
    for corner in ([5, 0], [78, 58], [-2, -1]):
        content["shapes"].append({"label": "tree", "shape_type": "mask", "points": [corner, [99, 99]], "mask": patch})
    put("c/a.jpg")
    put("c/a.json", json.dumps(content))
    trees = np.zeros((60, 80), bool)
    trees[:, 5:9], trees[58:, 78:], trees[:59, :2] = np.tri(60, 4), np.tri(2), np.tri(60, 4)[1:, 2:]
    assert listed().labels == {"a": np.where(trees, "tree", "sky").tolist()}


@pytest.mark.parametrize(
    "photo, document", [("images", "annotations"), ("images", "drawn"), ("photos/val", "labels/val"), (".", "json")]
)
def test_files_in_a_folder_of_their_own(put, listed, table, labels, photo, document):
    put(f"c/{photo}/a.jpg")
    put(f"c/{document}/a.json", SCENE)
    assert listed(classes=table).labels == {"a": labels}


def test_a_photo_that_only_the_file_holds(put, listed):
    photo = put("a.jpg").read_bytes()
    put("c/a.json", json.dumps(json.loads(SCENE) | {"imageData": b64encode(photo).decode()}))
    assert listed().items[0].photo.read() == photo


@pytest.mark.parametrize("orientation", [2, 3, 6])
def test_shapes_lie_on_the_upright_photo(put, mined, expected, orientation):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    put("c/a.jpg", np.zeros((80, 60) if orientation == 6 else (60, 80), np.uint8), exif=exif)
    put("c/a.json", SCENE)
    assert mined("folder", root="c").rows == {"a": expected}


def test_another_encoding_matters_only_in_a_label(put, listed):
    put("c/a.jpg")
    put("c/a.json", SCENE.replace("{", '{"imagePath": "草地.jpg", ', 1).encode("gbk"))
    assert listed().items[0].problem is None
    put("c/a.json", SCENE.replace("sky", "天空").encode("gbk"))
    with pytest.raises(DetectureError, match=r"a\.json is not UTF-8"):
        listed()


def test_a_file_of_another_name_goes_by_its_path_to_the_photo(put, listed, table, labels):
    put("c/images/a.jpg")
    put("c/annotations/first.json", json.dumps(json.loads(SCENE) | {"imagePath": "..\\images\\a.jpg"}))
    assert listed(classes=table).labels == {"a": labels}

import numpy as np
import pytest
from PIL import ExifTags, Image

from detecture.miner.imaging.rejection import Unusable

LINES = "1 0 0 1 0 1 1 0 1\r\n\r\n0 0 0 1 0 1 0.5 0 0.5 0.93\r\n"  # the smaller lies on top; a confidence follows it
LABELS = [["sky"] * 80] * 30 + [["no"] * 80] * 30


@pytest.mark.parametrize(
    "photo, text, names",
    [
        ("images/val/a.jpg", "labels/val/a.txt", {"data.yaml": "nc: 2\nnames: [sky, no]"}),
        ("valid/images/a.jpg", "valid/labels/a.txt", {"data.yaml": "names:\n- sky\n- no"}),
        ("images/a.jpg", "labels/a.txt", {"roads.yml": "path: .\nnames:\n  0: sky\n  1: no"}),
        ("images/a.jpg", "labels/a.txt", {"labels/classes.txt": "sky\nno"}),
        ("data/a.jpg", "data/a.txt", {"obj.names": "sky\nno", "train.txt": "data/a.jpg"}),
    ],
)
def test_layouts(put, listed, photo, text, names):
    for name, content in {photo: None, text: LINES, **names}.items():
        put(f"c/{name}", content)
    assert listed().labels == {"a": LABELS}


def test_polygons_lie_on_the_upright_photo_and_an_empty_file_is_void(put, listed):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    put("c/images/a.jpg", np.zeros((80, 60), np.uint8), exif=exif)
    put("c/images/b.jpg")
    for name, content in {"labels/a.txt": LINES, "labels/b.txt": "", "classes.txt": "sky\nno"}.items():
        put(f"c/{name}", content)
    corpus = listed()
    assert corpus.upright_masks and corpus.labels == {"a": LABELS, "b": [[""] * 80] * 60}


@pytest.mark.parametrize(
    "line, cause",
    [("0 .5 .5 .2 .2", "is a box"), ("0 0 0 80 0 80 60", "from 0 to 1"), ("0 0 0 1 0 1 one", "all in numbers")],
)
def test_a_line_that_is_no_polygon_is_named(put, listed, line, cause):
    for name, content in {"images/a.jpg": None, "labels/a.txt": line, "classes.txt": "sky"}.items():
        put(f"c/{name}", content)
    with pytest.raises(Unusable, match=f"line 1 .*{cause}"):
        listed()

import json

import numpy as np
import pytest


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

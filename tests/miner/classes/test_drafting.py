import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detecture.miner import draft_classes, mine
from detecture.miner.classes.choice import read_classes
from detecture.miner.sources import list_source
from detecture.miner.stages.recipe import load_recipe
from detecture.schemas import DetectureError
from tests.support import banded_mask, photo_for, run_miner

COLOURS, BANDS = np.array([[0, 0, 0], [255, 0, 0], [0, 0, 255]], np.uint8), banded_mask((0, 1, 2))


def write_pairs(*masks):
    for folder in ("images", "masks"):
        Path(folder).mkdir()
    for number, mask in enumerate(masks):
        Image.fromarray(photo_for(banded_mask())).save(f"images/{number}.jpg")
        Image.fromarray(mask).save(f"masks/{number}.png")


def rows_of(path):
    return list(csv.reader(Path(path).read_text("utf-8-sig").splitlines()))[1:]


def test_colour_masks_with_no_list_are_drafted_edited_and_mined():
    write_pairs(COLOURS[BANDS], COLOURS[0 * BANDS])
    result = run_miner("classes")
    assert "#000000, #0000ff, #ff0000" in result.stdout and "mine folder --classes classes.csv" in result.stdout
    assert rows_of("classes.csv") == [
        ["0", "", "", "#000000", "2", "66.67", "0"],
        ["1", "", "", "#0000ff", "1", "16.67", "0"],
        ["2", "", "", "#ff0000", "1", "16.67", "0"],
    ]
    Path("classes.csv").write_bytes(Path("classes.csv").read_bytes().replace(b",,,#", b",,texture,#"))
    assert mine("folder", annotator="none").counts.accepted == 1


def test_listed_classes_get_kinds_by_name_and_stay_text():
    write_pairs(
        banded_mask((0, 1, 9)), np.zeros((2, 2, 2), np.uint8) + np.eye(2, dtype=np.uint8)[..., None] * np.uint8([0, 9])
    )
    Path("class_names.txt").write_text("sky\n=1+1\nperson")
    report = json.loads(run_miner("classes", "--out", "draft.csv", "--json").stdout)
    assert (report["unknown"], report["unreadable"]) == (["=1+1", "9"], 1)
    assert [row[:3] for row in rows_of("draft.csv")] == [
        ["0", "sky", "texture"],
        ["1", "'=1+1", ""],
        ["2", "person", "object"],
        ["9", "", ""],
    ]
    assert read_classes("draft.csv")[1].name == "=1+1"


def test_a_draft_changes_nothing_and_is_never_written_over(corpus):
    draft = draft_classes("ade20k", root=corpus).out
    mine("ade20k", root=corpus, annotator="none")
    assert mine("ade20k", root=corpus, annotator="none", classes=draft).counts.accepted == 8  # as the same run
    with pytest.raises(DetectureError, match="may hold your edits"):
        draft_classes("ade20k", root=corpus)


def test_photos_taken_for_masks_are_refused():
    write_pairs(np.random.default_rng(0).integers(0, 255, (60, 80, 3), np.uint8))
    with pytest.raises(DetectureError, match="colours are too many for a mask"):
        draft_classes()


def paletted(ids, order):
    mask = Image.fromarray(np.argsort(order).astype(np.uint8)[ids])
    mask.putpalette(COLOURS[order].tobytes())
    return mask


@pytest.mark.parametrize(
    "second, ids",
    [
        (paletted(BANDS, [1, 2, 0]), [2, 0, 1]),  # the palettes agree, so the indices stay
        (paletted(BANDS, [2, 0, 1]), [0, 2, 1]),
        (Image.fromarray(COLOURS[BANDS]), [2, 0, 1]),
    ],
)
def test_each_colour_is_one_class_however_the_masks_store_it(second, ids):
    write_pairs(BANDS, BANDS, 0 * BANDS)
    paletted(BANDS, [1, 2, 0]).save("masks/0.png")
    second.save("masks/1.png")
    draft_classes()
    rows = {row[3]: (int(row[0]), row[4]) for row in rows_of("classes.csv")}
    assert rows == {"#000000": (ids[0], "3"), "#ff0000": (ids[1], "2"), "#0000ff": (ids[2], "2")}
    masks = [item.mask.read() for item in list_source("folder", load_recipe()).items]
    assert (masks[0] == masks[1]).all() and (masks[2] == ids[0]).all()


def test_a_list_without_colours_gains_those_of_the_usual_palette_where_palettes_differ():
    write_pairs(BANDS, BANDS, BANDS)
    for number, order in enumerate([[2, 0, 1], [0, 1, 2], [0, 1, 2]]):
        paletted(BANDS, order).save(f"masks/{number}.png")
    Path("classes.txt").write_text("sky\ntree")
    draft_classes()
    rows = [(row[1], row[3], row[4]) for row in rows_of("classes.csv")]
    assert rows == [("sky", "#000000", "3"), ("tree", "#ff0000", "3"), ("", "#0000ff", "3")]

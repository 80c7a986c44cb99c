import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detecture.model import predict
from detecture.model.methods import FixedTextures
from detecture.schemas import DetectureError
from tests.model.fakes import Placed, run_detecture, save_photo
from tests.support import banded_mask, files_in

OUT, TEXTURES = Path("predictions"), ["rust", "sand", "sky"]


def ask(photos, textures=TEXTURES, **options):
    return predict(photos, method=FixedTextures(Placed("sky", "grass", "sand", "sand"), textures), **options)


def table():
    with (OUT / "areas.csv").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_texture_k_has_label_k_and_needs_no_annotator():
    report = ask(save_photo(Path("a.jpg")))
    assert np.array_equal(Image.open(OUT / "a.png"), banded_mask((3, 0, 2, 2)))
    regions = json.loads((OUT / "a.json").read_text())["regions"]
    assert [(one["label"], one["description"], one["confidence"]) for one in regions] == [
        (2, "sand", 0.75),
        (3, "sky", 0.75),
    ]
    assert report.annotator is None and ask("a.jpg").resumed == 1


def test_a_photo_with_none_of_them_is_all_dustbin():
    assert ask(save_photo(Path("a.jpg")), ["rust"], annotator="measured").results[0].regions == []
    assert table() == [["photo", "id", "rust", "dustbin"], ["a.jpg", "a", "0.0", "1.0"]]


def test_the_table_holds_every_photo_of_the_folder_as_it_is_now(monkeypatch):
    ask(save_photo(Path("b.jpg")))
    ask(save_photo(Path("a.jpg")))
    assert table()[1:] == [[f"{id_}.jpg", id_, "0.0", "0.5", "0.25", "0.25"] for id_ in "ab"]
    save_photo(Path("b.jpg"), shape=(1, 80))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            "detecture.model.predicting.predictions.draw_partition", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt)
        )
        ask("b.jpg")
    assert not (OUT / "areas.csv").exists()
    ask("a.jpg")
    assert [row[2:] for row in table()[1:]] == [["0.0", "0.5", "0.25", "0.25"], ["0.0", "0.0", "1.0", "0.0"]]


def test_no_cell_of_the_table_is_a_formula():
    ask(save_photo(Path("=1+1.jpg")), ["@SUM(A1)", '-2;=3,"é"'])
    assert table() == [
        ["photo", "id", "'@SUM(A1)", '\'-2;=3,"é"', "dustbin"],
        ["'=1+1.jpg", "'=1+1", "0.0", "0.0", "1.0"],
    ]


def test_a_folder_of_other_textures_is_left_as_it_is():
    ask(save_photo(Path("a.jpg")))
    before = files_in(OUT)
    with pytest.raises(DetectureError, match=r"textures: \['rust', 'sand', 'sky'\] then"):
        ask(save_photo(Path("b.jpg")), TEXTURES[::-1])
    assert files_in(OUT) == before


@pytest.mark.parametrize(
    ("more", "status", "said"),
    [
        ("", 0, "1        rust (not found)\n  2  100%  sand (confidence 0.75)"),
        ("--texture Sand", 1, "given twice"),
        ("--k 3", 1, "Leave out --k"),
        ("--detail 0.8", 1, "not with --texture"),
    ],
)
def test_the_command_needs_no_checkpoint(monkeypatch, more, status, said):
    monkeypatch.setattr("detecture.model.methods.load_finder", lambda _: Placed("sand"))
    done = run_detecture("predict", save_photo(Path("a.jpg")), "--texture", "rust", "--texture", "sand", *more.split())
    assert (done.exit_code, said in done.output, OUT.exists()) == (status, True, not status)

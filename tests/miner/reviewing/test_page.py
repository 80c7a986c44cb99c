import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from detecture.miner import mine, review
from detecture.miner.reviewing.assets import LONGEST_SIDE, Assets
from detecture.miner.reviewing.outlines import outlines_svg
from detecture.schemas import DetectureError, Run
from tests.support import banded_mask, files_in, write_ade20k


def test_writing_again_draws_only_what_is_missing(demo_run):
    first = review(demo_run)
    written = files_in(first.page.parent)
    assert first.samples == Run(demo_run).info.counts.accepted
    assert first.drawn == first.samples + len(list(Run(demo_run).near_misses())) > first.samples

    assert review(demo_run).drawn == 0
    next(first.page.parent.glob("files/*.svg")).unlink()
    assert review(demo_run).drawn == 1 and files_in(first.page.parent) == written


def test_pictures_of_changed_content_go_and_a_users_files_stay(corpus):
    run = mine("ade20k", root=corpus, split="val", workers=1).run
    folder = review(run).page.parent / "files"
    (folder / "mine.jpg").write_text("mine")
    before = set(folder.glob("*.jpg"))
    write_ade20k(corpus, [banded_mask()], first_seed=99)
    mine("ade20k", root=corpus, split="val", workers=1)

    assert review(run).drawn == 1
    after = set(folder.glob("*.jpg"))
    assert len(before - after) == len(after - before) == 1 and folder / "mine.jpg" in after


def test_a_failed_write_leaves_no_page_and_the_next_finishes(demo_run, monkeypatch):
    def full_disk(*_):
        raise OSError("no space")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(Assets, "draw", full_disk)
        review(demo_run)
    assert not (demo_run / "review" / "index.html").exists()
    assert review(demo_run).drawn


def test_someone_elses_page_is_not_replaced(demo_run):
    (demo_run / "review").mkdir()
    (demo_run / "review" / "index.html").write_text("my notes")
    with pytest.raises(DetectureError, match="not a review page"):
        review(demo_run)
    assert files_in(demo_run / "review") == {"index.html": b"my notes"}


def test_the_page_names_no_local_path_and_shrinks_large_photos(tmp_path):
    root = write_ade20k(tmp_path / "corpus", [banded_mask(shape=(900, 1800)), banded_mask()])
    shutil.copy(__file__, root / "images" / "validation" / "ADE_val_00000002.jpg")  # its fault is shown, by name
    folder = review(mine("ade20k", root=root, split="val", annotator="none", workers=1).run.resolve()).page.parent
    assert not any(str(tmp_path).encode() in content for content in files_in(folder).values())
    [photo] = folder.glob("files/*.jpg")
    assert Image.open(photo).size == (LONGEST_SIDE, LONGEST_SIDE // 2)


def test_outlines_keep_holes_and_number_each_region():
    labels = np.ones((40, 60), np.uint8)
    labels[10:30, 20:40] = 2
    svg = ElementTree.fromstring(outlines_svg(labels, 800))
    assert [path.get("d").count("M") for path in svg.findall(".//{*}path")] == [2, 1]
    ring, centre = svg.findall("{*}text")
    assert (ring.text, centre.text) == ("1", "2")
    assert all(abs(float(centre.get(axis).rstrip("%")) - 50) < 5 for axis in "xy")

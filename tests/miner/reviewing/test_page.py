import shutil

import numpy as np
import pytest
from PIL import Image

from detecture.miner import mine, review
from detecture.miner.reviewing.assets import LONGEST_SIDE, Assets
from detecture.miner.reviewing.outlines import outlines_of
from detecture.miner.samples import pixels_of
from detecture.schemas import DetectureError, Run
from tests.support import banded_mask, files_in, write_ade20k


def test_writing_again_draws_only_what_is_missing(demo_run):
    first = review(demo_run)
    written = files_in(first.page.parent)
    assert first.samples == Run(demo_run).info.counts.accepted
    assert first.drawn == first.samples + len(list(Run(demo_run).near_misses())) > first.samples

    assert review(demo_run).drawn == 0
    next(first.page.parent.glob("files/*.jpg")).unlink()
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
    root = write_ade20k(tmp_path / "corpus", [banded_mask(shape=(700, 1400)), banded_mask()])
    shutil.copy(__file__, root / "images" / "validation" / "ADE_val_00000002.jpg")  # its fault is shown, by name
    folder = review(mine("ade20k", root=root, split="val", annotator="none", workers=1).run.resolve()).page.parent
    assert not any(str(tmp_path).encode() in content for content in files_in(folder).values())
    [photo] = folder.glob("files/*.jpg")
    assert Image.open(photo).size == (LONGEST_SIDE, LONGEST_SIDE // 2)


def labels_under_the_numbers(labels):
    numbers = outlines_of(labels, labels.max())["numbers"]
    return [labels[int(y * labels.shape[0]), int(x * labels.shape[1])] for x, y in numbers]


def test_outlines_keep_holes_and_each_number_lies_in_its_region():
    labels = np.ones((400, 600), np.uint8)
    labels[100:300, 200:400], labels[-5:], labels[:-5, 1:3] = 2, 3, 4  # a hole, a strip at the edge, and a hairline
    assert [path.count("M") for path in outlines_of(labels, 4)["paths"]] == [3, 1, 1, 1]
    assert labels_under_the_numbers(labels) == [1, 2, 3, 4]


def test_numbers_lie_in_their_regions_in_real_scenes(data, tmp_path):
    for part, suffix in (("images", "jpg"), ("annotations", "png")):
        (folder := tmp_path / "ade" / part / "validation").mkdir(parents=True)
        for path in (data / "ade20k").rglob(f"ADE_val_000019[5-9]?.{suffix}"):
            shutil.copy(path, folder)
    samples = list(Run(mine("ade20k", root="ade", recipe="paper", annotator="none", workers=1).run).samples())
    assert "ADE_val_00001982" in {one.id for one in samples}
    for one in samples:
        assert labels_under_the_numbers(pixels_of(one)[1]) == [region.label for region in one.regions]

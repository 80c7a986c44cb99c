"""A run only gains."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detecture.miner import ClaudeOptions, annotate, explain, export_hf, mine
from detecture.miner.annotators.loop import AnnotationStopped
from detecture.miner.runs.corpus_maker import CorpusMaker
from detecture.schemas import Decision, DetectureError, Run
from tests.support import GRASS, ROOT, SKY, TREE, banded_mask, contents_of, files_in, photo_for, run_miner

THREE, TWO = banded_mask(), banded_mask((SKY, GRASS))  # they score about 90 and 71


def add_pair(name, mask=THREE, seed=0):
    for path, pixels in ((f"c/images/{name}.jpg", photo_for(mask, seed)), (f"c/masks/{name}.png", mask)):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    Path("c/classes.csv").write_text(f"id,name\n{SKY},sky\n{TREE},tree\n{GRASS},grass\n")


def mined(**options):
    return mine("folder", **{"root": "c", "out": "r", "workers": 1} | options)


def samples():
    return {sample.id: sample for sample in Run("r").all_samples()}


def drop(id_):
    Run("r").decisions.append([Decision(id=id_, digest=samples()[id_].digest, dropped=True)])


@pytest.fixture
def before():
    for seed, (name, mask) in enumerate({"a": THREE, "b": THREE, "c": TWO, "d": TWO}.items()):
        add_pair(f"day1/{name}", mask, seed)
    mined()
    drop("c")
    return samples()


@pytest.mark.parametrize("lost", [None, "r/scores/000000.parquet"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda photo, mask: photo.unlink(),
        lambda photo, mask: (photo.unlink(), mask.unlink()),
        lambda photo, mask: (mask.unlink(), mask.symlink_to("unplugged")),
        lambda photo, mask: photo.write_bytes(photo.read_bytes()[:700]),
        lambda photo, mask: Image.fromarray(THREE + 100).save(mask),
    ],
)
def test_a_sample_whose_source_cannot_be_read_stays_and_is_named(before, spoil, lost):
    spoil(Path("c/images/day1/a.jpg"), Path("c/masks/day1/a.png"))
    if lost:
        os.unlink(lost)
    assert list(mined().kept) == list(mined().kept) == ["a"] and samples() == before
    assert explain("r", "a").verdict.startswith("Accepted")
    assert "kept 1 as stored" in " ".join(run_miner("mine", "folder", "--out", "r").stdout.split())
    Path("c/masks/day1/a.png").unlink(missing_ok=True)
    add_pair("day1/a")
    assert mined().kept == {} and samples() == before


def test_a_sample_that_is_in_neither_place_is_named_and_returns_with_its_source(before, capsys):
    for path in ("r/samples/000000.parquet", "c/images/day1/b.jpg"):
        os.unlink(path)
    mined()
    assert "still hold 1 sample: b." in capsys.readouterr().err and "b" not in samples()
    add_pair("day1/b", seed=1)
    assert mined().annotation.new == 0 and samples() == before


def test_a_namesake_changes_no_id_whether_it_comes_or_goes(before):
    add_pair("day2/a", seed=9)
    assert mined().mined == 1 and samples().keys() - before.keys() == {"day2/a"}
    both = samples()
    for path in ("c/images/day1/a.jpg", "c/masks/day1/a.png"):  # the source now calls the newcomer a
        os.unlink(path)
    assert mined().mined == 0 and samples() == both and both.items() >= before.items()


def test_another_photo_does_not_take_the_place_of_one_that_is_gone(before):
    for path in ("c/images/day1/a.jpg", "c/masks/day1/a.png"):
        os.unlink(path)
    add_pair("day2/a", seed=9)
    mined()
    assert mined().mined == 0 and samples()["a"] == before["a"] and len(samples()) == 5


def test_touched_or_copied_files_are_not_mined_again(before, monkeypatch):
    monkeypatch.setattr(CorpusMaker, "make", None)
    shards = {path: path.stat().st_mtime_ns for path in Path("r").rglob("*.parquet")}
    os.chmod("c/images/day1/a.jpg", 0o600)
    assert mined().mined == mined(root=shutil.copytree("c", "copy")).mined == 0
    assert shards == {path: path.stat().st_mtime_ns for path in Path("r").rglob("*.parquet")}
    monkeypatch.setattr(CorpusMaker, "key", None)  # nor are they read a second time
    mined(root="copy")


def test_a_photo_saved_again_with_the_same_pixels_keeps_its_descriptions(before):
    photo = Path("c/images/day1/a.jpg")
    Image.open(photo).save(photo.with_suffix(".png"))
    photo.unlink()
    report = mined()
    assert (report.mined, report.annotation.new) == (1, 0) and samples() == before


def test_the_threshold_changes_in_place_and_samples_return_whole_even_without_their_source(before):
    for path in Path("c").rglob("[cd].[jp]*"):
        path.unlink()
    assert mined(threshold=85).counts.accepted == mined().counts.accepted == 2
    assert not list(Run("r").near_misses())
    report = mined(threshold=65)
    assert (report.mined, report.annotation.new) == (0, 0) and samples() == before


def test_a_run_whose_threshold_changed_equals_one_made_with_it(demo_run):
    for threshold in (40, 88):
        mine("demo", out=demo_run, threshold=threshold)
        changed, fresh = contents_of(demo_run), contents_of(mine("demo", out=f"at{threshold}", threshold=threshold).run)
        for rows in (changed[1], fresh[1]):
            for row in rows:
                row.pop("reassigned")  # known only where there are pictures
        assert changed == fresh


def test_a_run_keeps_its_recipe_and_its_options(before, monkeypatch):
    mined(out="old", recipe="released", threshold=80)
    monkeypatch.chdir("old")
    report = mine("folder", out=".")
    assert (report.recipe, report.threshold, report.counts.images) == ("released", 80, 4)
    assert mine("folder", out=".", recipe="released").threshold == 80


def test_a_run_of_version_1_changes_its_threshold_and_keeps_its_review():
    run = shutil.copytree(ROOT / "tests/fixtures/v1/run", "r")
    before = samples()
    for threshold in (100, 65):
        mine("demo", out=run, limit=2, threshold=threshold)
    assert samples() == before and Run(run).info.recipe["name"] == "paper"


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: os.truncate(path, 300)], ids=["lost", "cut"])
@pytest.mark.parametrize("table", ["scores", "samples", "near_misses"])
def test_a_lost_or_damaged_shard_is_named_and_made_again(before, table, spoil, capsys):
    mined(threshold=73)
    whole = contents_of("r")
    spoil(f"r/{table}/000000.parquet")
    with pytest.raises(DetectureError, match=f"{table}/000000.parquet is (missing|damaged)"):
        contents_of("r")
    mined()
    assert contents_of("r") == whole and f"{table}/000000.parquet is" in capsys.readouterr().err


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: os.truncate(path, 300)], ids=["lost", "cut"])
@pytest.mark.parametrize("name", ["run.json", "decisions/000001.parquet", "annotations/000000.parquet"])
def test_what_no_source_can_give_back_is_restored_from_its_spare_copy_or_named(before, name, spoil, caplog):
    whole = files_in(Path("r"))
    spoil(f"r/{name}")
    assert export_hf("r").splits == {"train": 3} and name in caplog.text and files_in(Path("r")) == whole
    for home in ("r", "r/.spare"):
        spoil(f"{home}/{name}")
    with pytest.raises(DetectureError, match=name):
        export_hf("r")


@pytest.mark.parametrize("name", ["scores/000000 (1)", "samples/000007", "decisions/000001 (conflicted copy)"])
def test_a_stray_file_is_named(before, name):
    shutil.copy(next(Path("r", name).parent.iterdir()), f"r/{name}.parquet")
    for job in (mined, lambda: contents_of("r")):
        with pytest.raises(DetectureError, match="is not one of this run's files"):
            job()


def test_a_dry_run_changes_nothing_even_with_another_threshold(before):
    add_pair("day1/e", TWO, seed=7)
    whole = files_in(Path("r"))
    report = mined(threshold=50, claude=ClaudeOptions(dry_run=True))
    assert report.counts.accepted == 5 and report.annotation.estimated_dollars > 0
    assert {name: one for name, one in files_in(Path("r")).items() if "dry_run" not in name} == whole
    assert sorted(os.listdir()) == ["c", "r"]


def test_an_annotator_that_never_ran_is_not_recorded(claude, monkeypatch):
    add_pair("a")
    mined(claude=ClaudeOptions(dry_run=True))
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-wrong")
    with pytest.raises(AnnotationStopped):
        annotate("r", "claude")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(DetectureError, match="is not set"):
        mined(annotator="claude", out="never")
    assert mined().annotation.annotator == "measured" and not Path("never").exists()


def test_an_image_that_is_too_much_for_memory_is_rejected_by_name(monkeypatch):
    add_pair("a")
    add_pair("huge", np.flipud(THREE))
    score = CorpusMaker._score
    monkeypatch.setattr(
        CorpusMaker,
        "_score",
        lambda maker, mask, header: bytes(2**62) if "huge" in mask.name else score(maker, mask, header),
    )
    report = mined()
    assert report.counts.accepted == 1 and "huge.jpg: there is not enough memory" in report.examples["too_large"]

import pytest
from PIL import ImageOps

from detecture.miner import export, export_hf
from detecture.miner.exports import leaks
from detecture.schemas import DetectureError
from detecture.schemas.scenes import half_of, scene_rank
from tests.miner.exports.corpora import mine_own, numbered, photo, sides, variants_of
from tests.support import run_miner


def ids_on(side, count):
    return [id_ for id_ in (f"x{number:02d}" for number in range(99)) if half_of(id_) == side][:count]


def test_val_holds_the_scenes_that_training_holds_out_and_they_stay_as_runs_grow():
    before = sides(export_hf(mine_own("one", numbered(10)), val_share=0.3))
    run = mine_own("one", numbered(20))
    after = sides(export_hf(run, variants_of(run), val_share=0.3))
    assert len(after) == 60 and before.items() <= after.items() and set(before.values()) == {"train", "val"}
    assert all((side == "val") == (scene_rank(id_[:2]) < 0.3) for id_, side in after.items())


@pytest.mark.parametrize(("first", "other"), [("tuning", "held-out"), ("held-out", "tuning")])
def test_copies_in_a_later_run_join_the_first_with_their_variants(first, other, monkeypatch):
    monkeypatch.setattr(leaks, "BLOCK", 2)
    [original], (exact, near, unrelated) = ids_on(first, 1), ids_on(other, 3)
    darker_and_mirrored = ImageOps.mirror(photo(0)).point(lambda value: 0.8 * value)
    one = mine_own("one", {f"{original}.jpg": 0})
    two = mine_own("two", {f"{exact}.jpg": 0, f"{near}.jpg": darker_and_mirrored, f"{unrelated}.jpg": 1})
    side = sides(export_hf(one, val_share=0.5))[original]

    found = sides(export_hf(one, two, variants_of(two), val_share=0.5))
    assert {id_[:3] for id_ in found if found[id_] == side} == {original, exact, near}
    assert {id_[:3] for id_ in found if found[id_] != side} == {unrelated}
    kept_apart = sides(export_hf(one, two, val_share=0.5, duplicates="keep"))
    assert kept_apart[exact] == side != kept_apart[near]


def test_equal_ids_of_two_corpora_are_both_kept_and_lie_on_one_side():
    runs = mine_own("one", numbered(6)), mine_own("two", numbered(6, first_seed=50))
    found = sides(export_hf(*runs, val_share=0.5))
    assert len(found) == 12 and all(found[f"{id_}_run2"] == found[id_] for id_ in found if len(id_) == 2)
    assert export(runs, "masks").splits == {"train": 12}


def test_one_photo_twice_is_refused_and_two_augmentations_are_not():
    run = mine_own("one", numbered(2))
    with pytest.raises(DetectureError, match="both put 00 in the split train"):
        export_hf(run, mine_own("one", {}, recipe="released", out="again"))
    assert export_hf(variants_of(run), variants_of(run, seed=1, out="other")).splits == {"train": 8}


def test_plain_files_are_checked_for_leaks_too():
    runs = mine_own("one", {"a.jpg": 0, "b.jpg": 1}), mine_own("two", {"c.jpg": 0}, split="val")
    with pytest.raises(DetectureError, match=r"a \(train\) is the same photo as c \(val\)"):
        export(runs, "coco")
    assert export(runs, "coco", duplicates="drop").splits == {"train": 1, "val": 1}


def test_the_summary_says_when_a_split_is_missing_or_lopsided():
    train, val = mine_own("one", numbered(1)), mine_own("two", numbered(3, first_seed=50), split="val")
    for arguments, words in [
        ([train], "There is no validation split. --val-share"),
        ([val], "There is no training split"),
        ([train, val], "lopsided: 25% is for training"),
        ([train, val, "--val-share", 0.0001], "there is no val"),
        ([val, "--val-share", 0], "train has 3 samples from a source's own validation"),
    ]:
        assert words in run_miner("export", *arguments, "--format", "masks").stdout


@pytest.mark.parametrize("option", ["--val-share=20", "--val-share=nan", "--min-score=-1", "--min-score=nan"])
def test_a_number_out_of_range_is_refused(demo_run, option):
    result = run_miner("export-hf", option)
    assert result.exit_code == 1 and "from 0 to" in result.stderr

import shutil
from pathlib import Path

import pytest

from detecture.miner import apply_decisions, mine
from detecture.schemas import DetectureError, Run
from tests.miner.reviewing.files import MOSS, MOSS_TEXT, change, drop, edit, sample, saved
from tests.support import GRASS, SKY, TREE, banded_mask, files_in, write_ade20k


def mined(masks, name, **options):
    """The photos are the same each time, whatever the masks."""
    root = write_ade20k(Path(f"{name}-corpus"), masks)
    photos = write_ade20k(Path("photos"), [banded_mask()] * len(masks)) / "images"
    shutil.copytree(photos, root / "images", dirs_exist_ok=True)
    return mine("ade20k", root=root, split="val", out=name, workers=1, **options).run


def test_two_copies_exchange_their_decisions_again_and_again(run):
    apply_decisions(run, saved(run, edit(run, **MOSS)))
    copy = Path(shutil.copytree(run, "copy"))
    apply_decisions(run, saved(run, edit(run, 0, 1, name="fern"), drop(run, 1, 1)))
    apply_decisions(copy, saved(copy, edit(copy, 0, 2, position="low"), change(copy, 2, 2, regions=[1, 1, 3])))

    assert len(apply_decisions(run, copy).merged) == 1 and not apply_decisions(copy, run).merged
    assert list(Run(run).all_samples()) == list(Run(copy).all_samples())
    assert sample(run).regions[0].description == "Texture of fern, soft and green, à la velours, low"
    before = files_in(run)
    assert apply_decisions(run, copy).unchanged == 3 and files_in(run) == before

    apply_decisions(run, saved(run, edit(run, 0, 3, name="reed")))
    apply_decisions(copy, saved(copy, edit(copy, 0, 4, name="rush"), drop(copy, 1, 4, dropped=False)))
    with pytest.raises(DetectureError, match=r"region 1\n.*reed.*\n.*rush"):
        apply_decisions(run, copy)
    assert apply_decisions(run, copy, conflicts="skip").restored == 1


def test_decisions_follow_a_photo_to_those_of_its_regions_that_stayed_the_same():
    shifted, moved = banded_mask(), banded_mask()
    shifted[38:] = GRASS  # its label falls from 3 to 1
    moved[10:20] = TREE
    source, run = mined([banded_mask()] * 5, "source"), mined([shifted, shifted, moved, moved], "run")
    changes = edit(source, 0, label=3, **MOSS), change(source, 1, regions=[0, 3, 3]), edit(source, 2, **MOSS)
    apply_decisions(source, saved(source, *changes, drop(source, 3), drop(source, 4)))

    report = apply_decisions(run, source)
    assert report.skipped == {"with other regions": [sample(source, 2).id], "not in the run": [sample(source, 4).id]}
    assert [(one.label, one.class_id) for one in sample(run).regions if one.description == MOSS_TEXT] == [(1, GRASS)]
    assert [(one.class_id, one.area) for one in sample(run, 1).regions] == [(GRASS, 3200)]
    assert SKY in {one.class_id for one in sample(run, 2).regions} and sample(run, 3).dropped


def test_other_photos_of_the_same_names_take_nothing(run):
    apply_decisions(run, saved(run, drop(run, 0), drop(run, 1)))
    root = write_ade20k(Path("other-corpus"), [banded_mask(), banded_mask([SKY])], first_seed=50)
    other = mine("ade20k", root=root, split="val", out="other", workers=1).run
    assert apply_decisions(other, run).skipped == {"not in the run": [sample(run, 0).id, sample(run, 1).id]}
    assert not Run(other).decisions.read()


def test_a_run_with_a_higher_threshold_keeps_the_decisions_for_later():
    source, run = mined([banded_mask()] * 2, "source"), mine("ade20k", root="source-corpus", threshold=100).run
    apply_decisions(source, saved(source, drop(source), edit(source, 1, **MOSS)))
    assert apply_decisions(run, source).waiting == 2
    mine("ade20k", root="source-corpus", threshold=65, workers=1)
    assert sample(run).dropped and sample(run, 1).regions[0].description == MOSS_TEXT

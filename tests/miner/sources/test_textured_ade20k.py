import json

import pytest

from detecture.miner.sources.corpus import MaskFile
from detecture.schemas import DetectureError

BASE, MASKS = "ADE_train_00000037", "ADEChallengeData2016/annotations/training"


@pytest.mark.parametrize("point", [".", "_"])
def test_eleven_variants_share_one_reading_of_their_mask(put, mined, scene, expected, monkeypatch, point):
    ids = [f"{BASE}_textured_degree{tenths // 10}{point}{tenths % 10}" for tenths in range(11)]
    for id_ in ids:
        put(f"variants/images_flat/{id_}.jpg")
    put(f"{MASKS}/{BASE}.png", scene)
    put(f"{MASKS}/ADE_train_00000038.png", scene)
    reads, read = [], MaskFile.read
    monkeypatch.setattr(MaskFile, "read", lambda mask: reads.append(mask) or read(mask))

    run = mined("textured-ade20k", root="variants")
    assert run.rows == dict.fromkeys(ids, expected)
    assert len(reads) == 1
    assert {sample.base_id for sample in run.all_samples()} == {BASE}
    assert (run.info.split, run.info.public, run.info.terms) == ("train", False, "textured-ade20k")


@pytest.mark.parametrize("masks", [None, "c/ADEChallengeData2016", MASKS])
def test_the_mapping_tells_other_names_and_strays_are_named(put, mined, scene, expected, masks):
    for name in ("first", "stray", "ADE_train_00000099_textured_degree0.1"):
        put(f"c/images_flat/{name}.jpg")
    put(f"c/{MASKS}/{BASE}.png", scene)
    put(f"c/ADEChallengeData2016/images/training/{BASE}.jpg")
    put("c/image_mapping.json", json.dumps({"first.jpg": {"base_ade20k_id": BASE, "degree": 0.3}}))
    run = mined("textured-ade20k", root="c", masks=masks)
    assert run.rows.pop("first") == expected
    assert [row["reason"] for row in run.rows.values()] == ["missing_mask"] * 2
    assert not run.info.public


def test_missing_masks_are_asked_for(put, mined):
    put(f"c/{BASE}_textured_degree0_2.jpg")
    with pytest.raises(DetectureError, match="Name its folder or its zip as --masks"):
        mined("textured-ade20k", root="c")

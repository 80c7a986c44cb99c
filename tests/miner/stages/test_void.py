"""The recipe `clean`: patches, seams and frames, against SciPy's morphology and on real masks."""

import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from scipy import ndimage

from detecture.miner import explain, mine
from detecture.miner.classes.ade20k import ade20k_classes
from detecture.miner.imaging.masks import decode_mask, resize_labels
from detecture.miner.runs.explanation import note_on_void
from detecture.miner.stages.recipe import Recipe, load_recipe
from detecture.schemas.scores import SCORES_SCHEMA
from tests.miner.stages.test_scoring import CLASSES, masks
from tests.support import GRASS, PERSON, ROOT, SKY, TREE, banded_mask, score_mask, write_ade20k

ADE20K, PAPER, CLEAN = ade20k_classes(), load_recipe("paper"), load_recipe("clean")


def scene(*void):
    """Three bands of 128 rows, less some slices."""
    mask = banded_mask(shape=(384, 512))
    for where in void:
        mask[where] = 0
    return mask


def note_for(*masks_):
    rows = [score_mask(mask, ADE20K, CLEAN).row for mask in masks_]
    return note_on_void(pa.Table.from_pylist([*rows, {"id": "unreadable"}], SCORES_SCHEMA), CLEAN.accept)


@pytest.mark.parametrize("side", [1, 2, 5])
@settings(max_examples=60)
@given(mask=masks())
def test_patches_are_the_opening_and_seams_take_a_nearest_label(side, mask):
    mask = np.where(mask % 3 == 0, 0, mask)
    mask[0, 0] = 1  # so there is no frame
    patches = ndimage.binary_opening(mask == 0, np.ones((side, side)))
    seams = (mask == 0) & ~patches
    scored = score_mask(mask, CLASSES, PAPER.model_copy(update={"patch_pixels": side}))
    plain = score_mask(mask, CLASSES, PAPER)
    assert scored.row["patch_fraction"] == patches.mean()
    assert scored.row["score"] + scored.row["patch_penalty"] == pytest.approx(plain.row["score"])

    closed, before = scored.regions.label_map(), plain.regions.label_map()
    assert (closed == before)[~seams].all()
    nearest = ndimage.distance_transform_cdt(seams, "taxicab")
    for label in np.unique(closed[seams]):
        to_label = ndimage.distance_transform_cdt(seams | (before != label), "taxicab")
        assert (to_label == nearest)[closed == label].all()


@pytest.mark.parametrize("times", [0.25, 1, 3])
def test_a_patch_is_an_object_and_a_seam_is_closed_at_any_size(times):
    def scaled(mask):
        return resize_labels(mask, (int(384 * times), int(512 * times)))

    patch, seam = np.s_[160:220, 100:300], np.s_[124:132]
    scored = score_mask(scaled(scene(patch, seam)), ADE20K, CLEAN)
    assert scored.row["object_fraction"] == scored.row["patch_fraction"] == pytest.approx(60 * 200 / (384 * 512))
    assert scored.row["void_fraction"] == pytest.approx((60 * 200 + 8 * 512) / (384 * 512))
    ids = np.array([0, *scored.regions.class_ids])
    assert (ids[scored.regions.label_map()] == scaled(scene(patch))).all()


def test_a_strong_boundary_scales_with_the_image():
    mask = scene(np.s_[128, 30:], np.s_[256, 60:])  # boundaries of 30 and of 60 pixels
    larger = resize_labels(mask, (768, 1024))
    assert [score_mask(one, ADE20K, CLEAN).row["strong_boundaries"] for one in (mask, larger)] == [1, 1]


@pytest.mark.parametrize("margins", [(20, 20), ((30, 31), (0, 0)), ((0, 0), (40, 40))])
def test_a_frame_is_neither_an_object_nor_a_seam(margins):
    scored = score_mask(np.pad(scene(), margins), ADE20K, CLEAN)
    assert scored.row["accepted"] and scored.row["patch_fraction"] == 0
    assert np.count_nonzero(scored.regions.label_map()) <= 385 * 512


def test_void_along_one_edge_is_a_patch_even_inside_a_thin_border():
    row = score_mask(np.pad(scene(np.s_[-90:]), 1), ADE20K, CLEAN).row
    assert row["patch_fraction"] == pytest.approx(91 / 386)
    assert score_mask(scene(np.s_[:]), ADE20K, CLEAN).row["patch_fraction"] == 1


def test_the_summary_is_told_of_a_void_background_and_of_sparse_strokes():
    assert note_for(scene()) is None
    assert "rejected 1 scene." in note_for(scene(), scene(np.s_[:, :100]))
    assert "more than half unlabelled" in note_for(scene(np.s_[20:140], np.s_[160:360]))


def test_explain_says_what_is_unlabelled(tmp_path):
    run = mine("ade20k", root=write_ade20k(tmp_path / "c", [scene(np.s_[:, :128])]), recipe="clean", score_only=True)
    explained = explain(run.run, "ADE_val_00000001")
    bases = {term.name: term.basis for term in explained.terms["score"]}
    assert bases["objects"] == "25.0% is objects, counting 25.0% in unlabelled patches"
    assert bases["texture coverage"] == "75.0% is texture, 25.0% unlabelled"
    assert "Unlabelled patches cover 25.0%" in explained.verdict


def test_pixels_that_join_another_class_are_counted_by_their_own():
    mask = banded_mask((SKY, TREE), (100, 100))
    mask[5:8, 5:8], mask[70:72, 70:72], mask[20:25, 20:25], mask[30] = GRASS, GRASS, PERSON, 0
    lost = score_mask(mask, ADE20K, CLEAN).regions.reassigned()
    assert lost == [{"class_id": GRASS, "class_name": "grass", "pixels": 13}]


def test_a_recipe_of_version_1_means_what_it_meant():
    stored = json.loads(next((ROOT / "tests/fixtures/v1").rglob("run.json")).read_text())["recipe"]
    assert Recipe.model_validate(stored) == PAPER
    assert PAPER.model_dump(mode="json") == stored


def test_clean_on_ade20k(data):
    files = sorted((data / "ade20k" / "annotations").rglob("*.png"))
    real = (decode_mask(file.read_bytes()) for file in files)
    rows = [
        (score_mask(mask, ADE20K, CLEAN).row, score_mask(mask.repeat(2, 0).repeat(2, 1), ADE20K, CLEAN).row)
        for mask in real
        if score_mask(mask, ADE20K, PAPER).row["accepted"]
    ]
    assert (len(rows), sum(row["accepted"] for row, _ in rows)) == (179, 148)
    assert all(row["score"] == pytest.approx(doubled["score"]) for row, doubled in rows)

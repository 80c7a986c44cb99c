import numpy as np
import pytest

from detecture.model import Partition, evaluate, predict
from detecture.model.evaluation.cases import Case
from detecture.model.evaluation.names import by_name
from detecture.model.methods import FixedTextures
from detecture.schemas import DetectureError
from tests.model.fakes import Placed, run_detecture, write_labelled
from tests.support import banded_mask


@pytest.fixture
def scenes():
    """Sky, grass and sand from the top down; then sky, unlabelled pixels and sand."""
    return write_labelled("scenes", [banded_mask((1, 2, 3)), banded_mask((1, 0, 3))])


def ious(report):
    return {name: one.iou for name, one in report.names.items()}


def test_each_photo_is_asked_for_its_own_names_and_unlabelled_pixels_cost_nothing(scenes):
    report = evaluate(scenes, method=(method := Placed("sky", "grass", "sand")), mode="named")
    assert method.asked == [["sky", "grass", "sand"], ["sky", "sand"]]
    assert (report.scores["name_iou"].value, report.scores["accuracy"].value, report.mean_over_names) == (1, 1, 1)
    assert evaluate(scenes, method=Placed("sky", "sky", "sand"), mode="named").names["sky"].iou == pytest.approx(5 / 7)
    assert report.baseline["name_iou"].value == pytest.approx((1 / 3 / 3 + 1 / 2 / 2) / 2)


def test_right_outlines_under_wrong_names_score_nothing(scenes):
    report = evaluate(scenes, method=Placed("sand", "grass", "sky"), mode="named", limit=1)
    assert ious(report) == {"sky": 0, "grass": 1, "sand": 0}
    assert report.scores["name_iou"].value == pytest.approx(1 / 3)


def test_given_textures_leave_other_classes_to_the_dustbin_and_absent_ones_empty(scenes):
    right = evaluate(scenes, method=Placed("sky", "Grass", "sand"), textures=["rust", "Grass"])
    assert (right.scores["name_iou"].value, right.scores["accuracy"].value) == (1, 1)
    assert right.names["rust"].model_dump() == {"iou": None, "present": 0, "absent": 2, "rightly_absent": 2}
    assert "No class is called rust" in right.notes[0]
    wrong = evaluate(scenes, method=Placed("rust", "Grass", "sand"), textures=["rust", "Grass"])
    assert (wrong.scores["name_iou"].value, wrong.names["rust"].rightly_absent) == (0.25, 0)


def test_what_predict_wrote_is_scored_by_its_names(scenes):
    method = FixedTextures(Placed("sand", "grass", "sky"), ["rust", "grass", "sky"])
    predict(scenes / "images", method=method)
    stored, run = evaluate(scenes, predictions="predictions"), evaluate(scenes, method=method)
    assert (stored.mode, stored.scores, ious(stored)) == ("named", run.scores, {"grass": 1, "sky": 0, "rust": None})
    with pytest.raises(DetectureError, match="must stand for the k-th --texture"):
        evaluate(scenes, predictions="predictions", textures=["sky", "grass"])


def test_a_runs_regions_of_one_class_are_one_name(mined_demo):
    evaluate(mined_demo, method=(method := Placed("sky")), mode="named")
    assert all(len(set(names)) == len(names) > 0 for names in method.asked)


def test_a_region_with_no_class_goes_by_its_description_or_by_the_name_in_it():
    texts = ["Texture of stripes, red, above", "stripes"]
    truth = Partition.asked(banded_mask((1, 2)), "truth", texts)
    case = Case("0", b"", truth)
    assert (by_name(case, ()).asked, by_name(case, ()).truth.labels.tolist()) == (texts, truth.labels.tolist())
    assert (by_name(case, ["dots", "Stripes"]).truth.labels == 2).all()


def test_the_summary_lists_each_name(scenes):
    textures = [f"--texture={name}" for name in ("sky", "grass", "sand")]
    summary = run_detecture("evaluate", scenes, "--predictions", scenes / "masks", *textures).stdout
    assert "IoU by name  1.000" in summary and "1.000       1  grass (under 1% in 1 of the 1 without it)" in summary


def test_data_without_those_names_is_refused(scenes):
    with pytest.raises(DetectureError, match="Its classes include grass, sand, sky"):
        evaluate(scenes, method=Placed(), textures=["skye"])
    with pytest.raises(DetectureError, match="no names to ask for"):
        evaluate(write_labelled("bare", [np.ones((60, 80), np.uint8)], table=False), method=Placed(), mode="named")

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from detecture.miner import export
from detecture.model import evaluate, predict
from detecture.schemas import DetectureError
from tests.model.fakes import Bands, save, write_labelled, write_two_textures
from tests.support import banded_mask

PERFECT = {"miou": 1, "piou": 1, "ari": 1, "boundary_f": 1, "count_error": 0}


@pytest.fixture
def pairs(tmp_path):
    return write_two_textures(tmp_path / "pairs")


def values(estimates):
    return {name: estimate.value for name, estimate in estimates.items()}


def test_the_count_is_given_on_two_texture_data_and_the_baseline_is_beside(pairs):
    report = evaluate(pairs, method=(method := Bands()))
    assert (report.mode, method.counts, values(report.scores)) == ("exact", [2] * 4, PERFECT)
    assert values(report.baseline) == {"miou": 0.5, "piou": 0.25, "ari": 0, "boundary_f": 0, "count_error": 1}
    assert report.gain["piou"].value == 0.75
    assert json.loads((report.out / "report.json").read_text()) == report.model_dump(mode="json")


def test_the_count_is_hidden_on_a_run_unless_asked_for(mined_demo):
    blind, exact = Bands(), Bands()
    assert evaluate(mined_demo, method=blind, limit=3).mode == "blind"
    assert evaluate(mined_demo, method=exact, limit=3, mode="exact").scores["count_error"].value == 0
    assert blind.counts == [None] * 3


def test_a_users_method_may_have_a_checkpoint_of_its_own(pairs):
    method = Bands()
    method.checkpoint = "weights.pt"
    assert evaluate(pairs, method=method).images == 4


def test_failures_count_as_zero(pairs):
    (pairs / "images" / "0.jpg").write_bytes(b"not a photo")
    save(pairs / "images" / "1.jpg", np.zeros((60, 80, 3), np.uint8))
    report = evaluate(pairs, method=Bands())
    assert report.failed.keys() == {"0", "1"}
    assert values(report.scores) == {"miou": 0.5, "piou": 0.5, "ari": 0.5, "boundary_f": 0.5, "count_error": 1}
    assert report.baseline["miou"].value == 0.5


def test_it_resumes_and_no_other_evaluation_replaces_its_report(pairs, tmp_path):
    first, namesake = evaluate(pairs, method=Bands()), write_two_textures(tmp_path / "other" / "pairs", 2)
    others = [
        evaluate(pairs, method=Bands(), limit=1),
        evaluate(pairs, method=Bands(revision="2")),
        evaluate(namesake, method=Bands()),
    ]
    for report in (first, *others):
        assert json.loads((report.out / "report.json").read_text()) == report.model_dump(mode="json")
    same, revised = Bands(), Bands(revision="2")
    assert (evaluate(pairs, method=same).out, evaluate(pairs, method=revised).out) == (first.out, others[1].out)
    assert same.counts == revised.counts == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mode": "blind"}, "mode: exact then"),
        ({"limit": 1}, "limit: not set"),
        ({"method": Bands(revision="2")}, "revision: 1"),
    ],
)
def test_a_named_folder_keeps_its_evaluation(pairs, change, message):
    evaluate(pairs, method=Bands(), out="out")
    with pytest.raises(DetectureError, match=message):
        evaluate(pairs, out="out", **{"method": Bands()} | change)


def test_what_predict_wrote_scores_as_the_method_does(pairs):
    predict(pairs / "images", method=Bands(), annotator=None)
    assert evaluate(pairs, predictions="predictions").scores == evaluate(pairs, method=Bands(), mode="blind").scores


@pytest.mark.parametrize(
    ("suffix", "labels"),
    [
        (".png", banded_mask((255, 0))),
        (".png", banded_mask((7, 3), (30, 40))),
        (".png", banded_mask((1, 2), (128, 128))),
        (".png", np.array([[255, 0, 0], [0, 0, 255]], np.uint8)[banded_mask((0, 1))]),
        (".tif", banded_mask((1, 2)).astype(np.uint16) * 1000),
        (".npy", banded_mask((0, 1)).astype(np.int64)),
        (".npy", banded_mask((0, 1)) > 0),
    ],
)
def test_other_tools_label_maps(tmp_path, suffix, labels):
    path = tmp_path / "tool" / f"0{suffix}"
    path.parent.mkdir()
    np.save(path, labels) if suffix == ".npy" else save(path, labels)
    assert values(evaluate(write_two_textures(tmp_path / "one", 1), predictions="tool").scores) == PERFECT


def test_missing_and_unusable_predictions_count_as_zero(pairs, tmp_path):
    save(tmp_path / "tool" / "0.png", banded_mask((1, 2)))
    save(tmp_path / "tool" / "1.png", banded_mask((1, 2)).T)
    np.save(tmp_path / "tool" / "2.npy", banded_mask((1, 2)) / 3)
    report = evaluate(pairs, predictions="tool")
    assert (report.failed.keys(), report.scores["miou"].value) == ({"1", "2", "3"}, 0.25)
    with pytest.raises(DetectureError, match=r"such as 0\.png"):
        evaluate(pairs, predictions=tmp_path)


@pytest.mark.parametrize(("bands", "mask"), [((0, 0, 1, 2), (0, 255)), ((0, 1), (1, 2, 3)), ((0, 1, 2), (1, 2, 3))])
def test_a_zero_that_could_be_a_region_is_asked_about(tmp_path, bands, mask):
    data = write_labelled("set", [banded_mask(mask)], table=False)
    save(tmp_path / "tool" / "0.png", banded_mask(bands))
    with pytest.raises(DetectureError, match=r"0\.png holds 0.*--zero-is-region"):
        evaluate(data, predictions="tool")
    counts = [evaluate(data, predictions="tool", zero_is_region=is_).predicted_count for is_ in (False, True)]
    assert counts == [max(bands), max(bands) + 1]


def test_our_own_label_maps_need_no_such_answer(mined_demo):
    assert values(evaluate(mined_demo, predictions=export(mined_demo, "masks").out / "masks").scores) == PERFECT


def test_other_tools_predictions_need_no_torch(pairs):
    code = "import sys; sys.modules['torch'] = None; from detecture.cli.model import app; app()"
    command = [sys.executable, "-c", code, "evaluate", pairs, "--predictions", pairs / "labels", "--json"]
    assert json.loads(subprocess.check_output(command))["scores"]["ari"]["value"] == 1


def test_one_region_scores_on_rwtd_what_its_larger_texture_covers(data):
    report = evaluate(data / "rwtd", predictions=data / "rwtd" / "labels", limit=20)
    ids = [row["id"] for row in json.loads((report.out / "images.json").read_text())]
    shares = np.array([np.mean(np.asarray(Image.open(data / "rwtd" / "labels" / f"{id_}.png")) > 0) for id_ in ids])
    assert report.baseline["miou"].value == pytest.approx(np.maximum(shares, 1 - shares).mean())


def test_the_page_ranks_cases_offline_and_keeps_text_as_text(tmp_path, browser):
    folder, odd = write_two_textures(tmp_path / "many", 20), "<img src=x onerror=alert(1)>"
    for number in range(20):
        save(tmp_path / "tool" / f"{number}.png", np.roll(banded_mask((1, 2)), number // 2, axis=0))
    save(folder / "labels" / f"{odd}.png", banded_mask((0, 255)))
    report = evaluate(folder, predictions="tool")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((report.out / "index.html").resolve().as_uri())
        ids = page.locator("article h3").all_inner_texts()
        assert (len(ids), set(ids[:2]), ids[8], set(ids[9:11])) == (16, {"0", "1"}, odd, {"18", "19"})
        assert page.locator("#piou b").inner_text() == f"{report.scores['piou'].value:.3f}"
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 16 * 3 - 1


def test_the_page_marks_what_was_missed_and_gives_a_surplus_region_no_matched_colour(tmp_path, browser):
    truth, predicted = banded_mask((1, 2, 3, 4, 5, 6)), banded_mask((1, 1, 2, 3, 4, 5))
    predicted[10:20, :4], predicted[-4:, :4], predicted[-4:, -4:] = 1, 6, 7
    save(tmp_path / "tool" / "0.png", predicted)
    report = evaluate(write_labelled("set", [truth], table=False), predictions="tool")
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((report.out / "index.html").resolve().as_uri())
        colours = {
            verdict: set(
                page.locator("li", has_text=verdict)
                .locator("b")
                .evaluate_all("all => all.map(b => b.style.background)")
            )
            for verdict in ("IoU", "no match", "missed")
        }
        assert [len(found) for found in colours.values()] == [5, 1, 1] and len(set().union(*colours.values())) == 7
        gain, first = report.gain["piou"], page.locator(".metrics section").first.inner_text()
        assert first.startswith("pIoU") and f"{gain.low:+.3f} to {gain.high:+.3f}" in first

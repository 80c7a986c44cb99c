import json
from pathlib import Path

import pytest

from detecture.model import Partition
from tests.model.fakes import Bands, run_detecture, save_photo
from tests.support import banded_mask


@pytest.fixture
def bands(monkeypatch):
    monkeypatch.setattr("detecture.model.methods.load_method", lambda *_, **__: Bands())
    save_photo(Path("a.jpg"))


def test_the_default_describes_a_real_photo_offline_even_with_a_key_set(data, claude):
    result = run_detecture("predict", data / "rwtd" / "images" / "1.jpg", "--k", 2, "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["method"], report["spending"]) == (0, "clustering", None)
    assert not claude.requests
    assert [region["annotator"] for region in report["results"][0]["regions"]] == ["vocabulary"] * 2


def test_a_bad_photo_is_named_and_fails_the_command_after_the_rest(bands):
    Path("0.jpg").write_text("not a photo")
    result = run_detecture("predict", ".", "--annotator", "measured")
    assert result.exit_code == 1
    assert "0.jpg: not a picture" in result.stdout and "33%  Texture of" in result.stdout


def test_a_malformed_answer_is_no_description_and_fails_the_command_each_time(bands, monkeypatch):
    garbled = Partition.of(banded_mask((1, 2)), "bands", ["of of of", "TEXTURE_"], well_formed=False)
    monkeypatch.setattr(Bands, "partition", lambda *_: garbled)
    for result in [run_detecture("predict", "a.jpg") for _ in range(2)]:
        assert (result.exit_code, "malformed" in result.stdout, "of of" in result.stdout) == (1, True, False)


def test_a_dry_run_states_the_cost_and_describes_nothing(bands):
    result = run_detecture("predict", "a.jpg", "--annotator", "claude", "--dry-run")
    assert (result.exit_code, "Estimated cost" in result.stderr, "Texture of" in result.stdout) == (0, True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.jpg", "gone.jpg does not exist"),
        ("a.jpg --k 7", "--k must be from 1 to 6"),
        ("a.jpg --k 2 --detail 1", "Give one of them"),
        ("a.jpg --model some", "--annotator vlm or"),
        ("a.jpg --no-describe --annotator claude", "runs no annotator"),
        ("a.jpg --annotator measured --dry-run", "needs --annotator claude"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(bands, arguments, message):
    result = run_detecture("predict", *arguments.split())
    assert (result.exit_code, message in result.stderr, Path("predictions").exists()) == (1, True, False)


def test_the_detail_reaches_the_method_and_replaces_the_result(bands, monkeypatch):
    monkeypatch.setattr(Bands, "at", lambda _, detail: Bands(revision=str(detail)), raising=False)
    run_detecture("predict", "a.jpg", "--no-describe")
    report = json.loads(run_detecture("predict", "a.jpg", "--no-describe", "--detail", 0, "--json").stdout)
    assert (report["replaced"], json.loads(Path("predictions/a.json").read_text())["revision"]) == (1, "0.0")

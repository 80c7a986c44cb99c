import json
import sys
import webbrowser
from pathlib import Path

import pytest

from detecture.cli import reviewing
from detecture.miner.reviewing.changes import run_key
from detecture.schemas import Run
from tests.support import run_miner


@pytest.fixture(autouse=True)
def opened(monkeypatch):
    addresses = []
    monkeypatch.setattr(webbrowser, "open", addresses.append)
    return addresses


def test_a_browser_opens_only_for_a_person_at_a_desktop(demo_run, opened, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    assert "index.html" in run_miner("review", demo_run).stdout  # into a pipe
    monkeypatch.setattr(reviewing, "_at_a_desktop", lambda: True)
    run_miner("review", demo_run, "--no-open")
    report = json.loads(run_miner("review", demo_run, "--json").stdout)
    assert not opened and report["drawn"] == 0
    run_miner("review", demo_run)
    assert opened == [Path(report["page"]).resolve().as_uri()]


@pytest.mark.parametrize(
    ("names", "wanted"), [(["DISPLAY"], True), ([], False), (["DISPLAY", "SSH_CONNECTION"], False)]
)
def test_what_counts_as_a_desktop(monkeypatch, names, wanted):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "linux")
        patch.setattr(sys.stdout, "isatty", lambda: True)
        patch.setattr("os.environ", dict.fromkeys(names, "set"))
        assert reviewing._at_a_desktop() is wanted


def test_apply_reports_what_it_did_and_what_it_skipped(demo_run):
    sample = next(Run(demo_run).samples(pictures=False))
    drop = {"id": sample.id, "digest": sample.digest, "at": "2020-01-01T12:00:00Z", "dropped": True}
    saved = {"format_version": 1, "run": "demo-val", "run_key": run_key(Run(demo_run))}
    Path("saved.json").write_text(json.dumps(saved | {"drops": [drop, drop | {"id": "gone"}]}))
    apply = "review", demo_run, "--apply", "saved.json"

    stopped = run_miner(*apply)
    assert stopped.exit_code == 1 and "Nothing was applied" in stopped.stderr
    words = " ".join(run_miner(*apply, "--conflicts", "skip").stdout.split())
    assert "samples dropped 1" in words and "skipped 1 not in the run (first: gone)" in words
    assert json.loads(run_miner(*apply, "--conflicts", "skip", "--json").stdout)["unchanged"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("nowhere", "not a Detecture run"), ("RUN --apply lost.json", "lost.json"), ("RUN --conflicts skip", "--apply")],
)
def test_mistakes_get_a_line(demo_run, arguments, message):
    result = run_miner("review", *[demo_run if word == "RUN" else word for word in arguments.split()])
    assert result.exit_code == 1 and message in result.stderr

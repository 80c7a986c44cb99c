"""The limit holds whatever befalls its records, and a job that the account stops leaves no trace on the samples."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from detecture.miner import ClaudeOptions
from detecture.miner.annotators.base import Stopped
from detecture.miner.annotators.claude.annotator import ClaudeAnnotator
from detecture.miner.annotators.claude.budget import BUDGET, LEDGER, read_budget
from detecture.miner.annotators.loop import AnnotationStopped
from detecture.schemas import Run
from tests.claude_server import ACCOUNT_FAULTS
from tests.miner.annotators.claude.jobs import both_ways, describe, interrupt_in_a_batch, marks
from tests.support import files_in


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


HARMS = {
    "lost": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "overwritten": lambda path: path.write_bytes(b"{}" * 500),
}


def spend_up_to_a_limit(run, server, limit=0.015):
    server.fault = lambda where, mark: "twins"
    with pytest.raises(AnnotationStopped, match="max-cost"):
        describe(run, max_cost=limit, model="claude-unlisted", price=(1, 5))
    server.fault = lambda where, mark: None
    return read_budget(run)


@pytest.mark.parametrize("name", [LEDGER, BUDGET])
@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_either_record_rebuilds_the_other(run, claude, capsys, name, harm):
    before, asked = spend_up_to_a_limit(run, claude), len(claude.asked)
    harm(run / name)
    with pytest.raises(AnnotationStopped, match="max-cost") as stop:
        describe(run)
    assert f"{name} is lost" in capsys.readouterr().err and len(claude.asked) == asked
    assert stop.value.report.spending == pytest.approx(before.spending._asdict())

    HARMS["lost"](run / ({LEDGER, BUDGET} - {name}).pop())
    report = describe(run, max_cost=1)
    assert (report.annotator, report.spending["answers"]) == ("claude:claude-unlisted", len(claude.asked))


def test_an_older_copy_of_the_ledger_gives_nothing_back(run, claude):
    with pytest.raises(AnnotationStopped):
        describe(run, max_cost=0)
    older = (run / LEDGER).read_bytes()
    before = spend_up_to_a_limit(run, claude)
    (run / LEDGER).write_bytes(older)
    assert read_budget(run) == before


def test_the_budget_file_covers_the_calls_in_flight(run, claude):
    covered = []

    def look(where, mark):
        (run.parent / "copy").mkdir(exist_ok=True)
        shutil.copy(run / BUDGET, run.parent / "copy")
        covered.append(read_budget(run.parent / "copy").committed)

    claude.fault = look
    describe(run)
    assert min(covered) > claude.dollars == pytest.approx(read_budget(run).committed)


@pytest.mark.parametrize("name", [LEDGER, BUDGET])
def test_a_stated_limit_holds_though_its_job_never_started(run, claude, name):
    with pytest.raises(AnnotationStopped, match="max-cost"):
        describe(run, max_cost=0.0001, model="claude-haiku-5-5")
    (run / name).write_bytes(b"")
    with pytest.raises(AnnotationStopped, match="max-cost"):
        describe(run)
    assert not claude.requests and read_budget(run).model is None


@pytest.mark.parametrize("harm", ["lost", "emptied"])
def test_with_both_records_gone_a_limit_must_be_given(run, claude, harm):
    describe(run)
    for name in (LEDGER, BUDGET):
        HARMS[harm](run / name)
    with pytest.raises(AnnotationStopped, match="lost or damaged"):
        describe(run, replace=True, model="claude-haiku-5-5")
    assert describe(run, replace=True, model="claude-haiku-5-5", max_cost=1).new == 8


def test_a_ledger_of_version_1_opens_with_its_batch_and_without_its_blame(run, claude, monkeypatch, tmp_path):
    interrupt_in_a_batch(run, claude, monkeypatch)
    (run / BUDGET).unlink()
    execute(
        run / LEDGER,
        "DROP TABLE answers; DELETE FROM settings WHERE name = 'revision';"
        "INSERT INTO failures SELECT key, 3, '400 no credit' FROM charges",
    )
    monkeypatch.setenv("DETECTURE_CACHE", str(tmp_path / "new"))
    before = files_in(run)
    assert read_budget(run).in_batches == 8 and files_in(run) == before
    assert (describe(run).pending, len(claude.asked)) == (0, 8)


@pytest.mark.parametrize("key", ["", "sk-wrong"])
@both_ways
def test_a_failed_start_leaves_no_account(run, claude, monkeypatch, key, batch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    with pytest.raises(AnnotationStopped, match="ANTHROPIC_API_KEY"):
        describe(run, model="claude-haiku-5-5", batch=batch)
    assert not list(run.glob("claude*")) and not Run(run).annotations.read()


@pytest.mark.parametrize("where", ["call", "create", "result"])
@pytest.mark.parametrize("fault", ACCOUNT_FAULTS)
def test_trouble_with_the_account_stops_at_once_and_blames_no_sample(run, claude, fault, where):
    mend = {"no_credit": "Add credit", "no_workspace": "ANTHROPIC_WORKSPACE_ID"}.get(fault, "spend limit")
    claude.fault = lambda place, mark: fault if place == where else None
    with pytest.raises(AnnotationStopped, match=mend):
        describe(run, batch=where != "call")
    assert sum(method == "POST" for method, _ in claude.requests) == 1 and not Run(run).annotations.read()
    claude.fault = lambda place, mark: None
    assert describe(run).pending == 0


@both_ways
def test_a_refusal_in_unknown_words_is_a_samples_fault_only_if_others_pass(run, claude, batch):
    claude.fault = lambda where, mark: "400" if mark else None
    with pytest.raises(AnnotationStopped, match="injected"):
        describe(run, batch=batch)
    assert not Run(run).annotations.read()
    doomed = marks(run)[0]
    claude.fault = lambda where, mark: "400" if mark == doomed else None
    report = describe(run, batch=batch)
    assert (report.pending, sum(report.problems.values())) == (1, 1)


@both_ways
def test_the_workspace_is_named_in_every_request(run, claude, monkeypatch, batch):
    claude.workspace = "wrkspc_1"
    with pytest.raises(AnnotationStopped, match="Set ANTHROPIC_WORKSPACE_ID"):
        describe(run, batch=batch)
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1\n")
    assert describe(run, batch=batch).pending == 0


def test_jobs_without_a_folder_share_the_limit_of_their_process(run, claude):
    saved = []
    with pytest.raises(Stopped, match="this process has used"):
        for sample in Run(run).samples():
            ClaudeAnnotator(None, ClaudeOptions(max_cost=None if saved else 0.005)).annotate([sample], saved.append)
    assert 1 < len(saved) < 8 and claude.dollars <= 0.005

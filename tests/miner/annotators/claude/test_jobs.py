"""The real SDK against a loopback server."""

import base64
import json
import socket
from pathlib import Path

import pytest

from detecture.miner import ClaudeOptions, annotate, export_hf, mine
from detecture.miner.annotators.claude import annotator, batches
from detecture.miner.annotators.loop import AnnotationStopped
from detecture.schemas import DetectureError, Run
from tests.claude_server import BAD_ANSWERS, KEY
from tests.miner.annotators.claude.jobs import both_ways, describe, interrupt_in_a_batch, marks, script
from tests.support import banded_mask, files_in, run_miner, write_ade20k


@both_ways
def test_each_region_gets_its_own_text_and_the_bill_is_reported(run, claude, batch):
    before = Run(run).scores()
    report = describe(run, batch=batch)

    for sample, mark in zip(Run(run).samples(), marks(run), strict=True):
        assert [region.name for region in sample.regions] == [f"{mark} part{k}" for k in (1, 2, 3)]
        assert {region.annotator for region in sample.regions} == {"claude:claude-haiku-4-5-20251001"}
        assert sample.tags == (["collage"] if mark < "4" else [])
    assert (report.described, report.pending, len(claude.batches)) == (8, 0, batch)
    assert report.spending["dollars"] == pytest.approx(claude.dollars)
    assert report.spending["input_tokens"] == claude.input_tokens
    assert claude.dollars < report.estimated_dollars < 1.5 * claude.dollars
    assert Run(run).scores() == before


def test_large_jobs_go_in_batches_split_to_the_limits(run, claude, monkeypatch):
    monkeypatch.setattr(annotator, "BATCH_FROM", 8)
    monkeypatch.setattr(batches, "MAX_BYTES", claude_limit := 40_000)
    claude.max_batch_bytes = claude_limit + 100
    assert describe(run).described == 8
    assert len(claude.batches) > 1 and ("POST", "/v1/messages") not in claude.requests


@both_ways
@pytest.mark.parametrize("fault", BAD_ANSWERS)
def test_a_bad_answer_is_tried_three_times_and_then_left_pending(run, claude, batch, fault):
    doomed = marks(run)[2]
    claude.fault = lambda where, mark: fault if mark == doomed else None
    report = describe(run, batch=batch)

    [pending] = [sample for sample in Run(run).samples() if not sample.described]
    causes = {"refusal": "refusal", "truncated": "max_tokens", "twins": "same description", "too_few": "not 1 to 3"}
    assert causes[fault] in pending.problem and report.problems == {pending.problem: 1}
    assert (claude.asked.count(doomed), len(claude.asked)) == (3, 10)
    with pytest.raises(DetectureError, match="1 pending sample"):
        export_hf(run)
    assert export_hf(run, skip_pending=True).splits == {"val": 7}

    claude.fault = lambda where, mark: None
    assert describe(run, batch=batch).pending == 0
    assert len(claude.asked) == 11


def test_passing_errors_are_retried_and_a_lost_reply_still_counts_against_the_limit(run, claude):
    script(claude, "call", "429", "529", "timeout")
    report = describe(run, timeout=1)
    assert report.pending == 0
    assert (
        report.spending["dollars"]
        < claude.dollars
        < report.spending["dollars"] + report.spending["unconfirmed_dollars"]
    )


def test_a_timeout_of_years_is_no_limit(run, claude):
    assert describe(run, timeout=1e9).pending == 0


def test_errored_and_expired_results_are_sent_again(run, claude):
    script(claude, "result", "errored", "expired")
    report = describe(run, batch=True)
    assert (report.pending, len(claude.asked), report.spending["unconfirmed_dollars"]) == (0, 10, 0)


def test_a_cancelled_batch_is_not_sent_again_behind_the_users_back(run, claude):
    script(claude, "result", "canceled")
    with pytest.raises(AnnotationStopped, match="cancelled") as stop:
        describe(run, batch=True)
    assert (stop.value.report.described, len(claude.batches)) == (7, 1)


@pytest.mark.parametrize("fault", ["lost_reply", "lost_request", "429", "529"])
def test_a_batch_is_billed_once_whatever_befalls_its_creation(run, claude, fault):
    script(claude, "create", fault)
    report = describe(run, batch=True)
    assert (report.pending, len(claude.batches), report.spending["unconfirmed_dollars"]) == (0, 1, 0)


def test_someone_elses_batch_of_the_same_size_is_not_taken_for_a_lost_one(run, claude):
    def someone_else_submits(where, mark):
        if where == "create" and not claude.batches:
            theirs = [{"custom_id": f"theirs{k}", "result": {"type": "expired"}} for k in range(8)]
            claude.batches.update({f"theirs_{k}": (0, theirs) for k in range(4)})
            return "lost_reply"
        return None

    claude.fault = someone_else_submits
    assert describe(run, batch=True).pending == 0
    assert len(claude.asked) == 8


def test_a_batch_is_picked_up_after_ctrl_c(run, claude, monkeypatch):
    interrupt_in_a_batch(run, claude, monkeypatch)
    assert describe(run).pending == 0
    assert len(claude.asked) == 8


def test_answers_are_reused_by_later_runs_but_not_across_models(corpus, claude):
    mine("ade20k", root=corpus, limit=5, out="first", annotator="claude")
    mine("ade20k", root=corpus, threshold=50, out="second", annotator="claude")
    assert len(claude.asked) == 8
    assert describe("second", replace=True, model="claude-haiku-5-5").new == 8
    assert len(claude.asked) == 16


def test_identical_samples_share_one_request(corpus, claude):
    photos = sorted(corpus.rglob("*.jpg"))
    photos[1].write_bytes(photos[0].read_bytes())
    assert mine("ade20k", root=corpus, annotator="claude", claude=ClaudeOptions(batch=True)).annotation.described == 8
    assert len(claude.asked) == 7


def test_a_bad_key_stops_at_once_keeps_the_shards_and_is_written_nowhere(corpus, claude, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("ANTHROPIC_API_KEY", secret := "sk-wrong-and-secret")
    result = run_miner("mine", "ade20k", "--root", corpus, "--annotator", "claude")

    assert result.exit_code == 1 and "ANTHROPIC_API_KEY" in result.stderr and len(claude.requests) == 1
    samples = list(Run("runs/ade20k-val").samples())
    assert len(samples) == 8 and all(not sample.described and not sample.problem for sample in samples)
    assert secret not in result.output
    assert not any(secret.encode() in content for content in files_in(Path("runs")).values())

    monkeypatch.setenv("ANTHROPIC_API_KEY", f" {KEY}\n")
    assert run_miner("mine", "ade20k", "--root", corpus, "--annotator", "claude").exit_code == 0


@pytest.mark.parametrize(("batch", "where"), [(False, "call"), (True, "create")])
def test_a_spend_limit_stops_at_once(run, claude, batch, where):
    claude.fault = lambda place, mark: "spend_limit" if place == where else None
    with pytest.raises(AnnotationStopped, match="spend limit"):
        describe(run, batch=batch)
    assert sum(method == "POST" for method, _ in claude.requests) == 1


def test_an_api_that_cannot_be_reached_stops_the_job_and_costs_nothing(run, claude, monkeypatch):
    with socket.socket() as closed, pytest.raises(AnnotationStopped, match="connection failed") as stop:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        describe(run)
    assert stop.value.report.spending["unconfirmed_dollars"] == 0


def test_a_job_over_the_limit_is_refused_before_anything_is_sent(run, claude):
    with pytest.raises(AnnotationStopped, match="Raise --max-cost"):
        describe(run, max_cost=0.001)
    assert not claude.requests


@both_ways
def test_the_limit_holds_however_often_the_job_is_resumed(run, claude, batch):
    claude.fault = lambda where, mark: "twins" if mark else None
    limit = 0.0075 if batch else 0.015
    for attempt in range(6):
        with pytest.raises(AnnotationStopped, match="max-cost"):
            describe(run, batch=batch, max_cost=None if attempt else limit)
    assert limit / 2 < claude.dollars <= limit


def test_a_model_with_no_known_price_needs_one(run, claude):
    with pytest.raises(AnnotationStopped, match="--price"):
        describe(run, model="claude-unlisted")
    assert not claude.requests
    report = describe(run, model="claude-unlisted", price=(3, 15))
    assert report.spending["dollars"] == pytest.approx(claude.dollars)


def test_a_dry_run_saves_a_request_and_changes_nothing_else(run):
    before = files_in(run)
    result = run_miner("annotate", run, "--dry-run")

    assert result.exit_code == 0 and "Estimated cost: $" in result.stderr
    saved = files_in(run / "dry_run")
    assert files_in(run) == before | {f"dry_run/{name}": content for name, content in saved.items()}
    overlay = json.loads(saved["request.json"])["messages"][0]["content"][1]["source"]["data"]
    assert base64.b64decode(overlay) == saved["overlay.jpg"]


def test_replace_upgrades_text_and_a_failed_upgrade_is_reported_and_loses_nothing(run, claude):
    annotate(run, "measured")
    assert describe(run).new == 0 and not claude.requests
    doomed = marks(run)[0]
    claude.fault = lambda where, mark: "refusal" if mark == doomed else None

    result = run_miner("annotate", run, "--replace", "--annotator", "claude")
    assert result.exit_code == 1 and "could not describe 1 sample" in result.stderr
    kinds = [sample.regions[0].annotator.partition(":")[0] for sample in Run(run).samples()]
    assert kinds == ["measured"] + ["claude"] * 7


def test_a_large_photo_is_sent_within_the_limits(claude, tmp_path):
    mine("ade20k", root=write_ade20k(tmp_path / "wide", [banded_mask(shape=(300, 9000))]), annotator="claude")
    assert len(claude.asked) == 1 and claude.input_tokens < 1000

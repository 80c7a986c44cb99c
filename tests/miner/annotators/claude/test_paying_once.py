"""What one run has ordered or paid for is never bought again: by another run, after a full disk or after Ctrl-C."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from detecture.miner import mine
from detecture.miner.annotators.claude import calls
from detecture.miner.annotators.claude.budget import read_budget
from detecture.miner.annotators.claude.job import SPARE
from detecture.miner.annotators.claude.ledger import Ledger
from detecture.miner.annotators.claude.store import AnswerCache
from detecture.miner.annotators.loop import AnnotationStopped
from detecture.schemas import DetectureError
from tests.miner.annotators.claude.jobs import both_ways, describe, interrupt_in_a_batch, script


@pytest.fixture
def second(corpus):
    return mine("ade20k", root=corpus, out="second", annotator="none").run


def fail_while(monkeypatch, store, method, is_full):
    working = getattr(store, method)

    def failing(*arguments):
        if is_full():
            raise DetectureError("The disk is full.")
        return working(*arguments)

    monkeypatch.setattr(store, method, failing)


@pytest.mark.parametrize("fault", [None, "lost_reply"])
@pytest.mark.parametrize("deleted", [False, True])
def test_an_open_batch_is_collected_by_another_run(run, second, claude, monkeypatch, fault, deleted):
    script(claude, "create", fault)
    interrupt_in_a_batch(run, claude, monkeypatch)
    assert describe(second, dry_run=True).estimated_dollars == 0
    if deleted:
        shutil.rmtree(run)
    report = describe(second)
    assert (report.pending, report.spending["dollars"]) == (0, 0)
    if not deleted:
        assert describe(run).spending["dollars"] == pytest.approx(claude.dollars)
    assert len(claude.asked) == 8


def test_a_batch_that_is_gone_holds_up_nobody(run, second, claude, monkeypatch, capsys):
    interrupt_in_a_batch(run, claude, monkeypatch)
    claude.batches.clear()
    assert describe(second).pending == 0 and "sent anew" in capsys.readouterr().err


@both_ways
def test_two_runs_at_once_buy_each_answer_once(run, second, claude, batch):
    claude.latency = claude.batch_seconds = 0.3
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda one: describe(one, batch=batch), (run, second)))
    assert [report.pending for report in reports] == [0, 0] and len(claude.asked) == 8


@both_ways
@pytest.mark.parametrize("room", [2, 7], ids=["early", "at the last answer"])
def test_a_full_cache_loses_no_answer(run, second, claude, monkeypatch, batch, room):
    with monkeypatch.context() as patch, pytest.raises(AnnotationStopped, match="disk is full") as stop:
        fail_while(patch, AnswerCache, "put", lambda: len(claude.asked) > room)
        describe(run, batch=batch)
    assert stop.value.report.described == len(claude.asked) > room
    assert (describe(run).pending, describe(second).pending, len(claude.asked)) == (0, 0, 8)


def test_a_full_disk_under_both_stores_has_room_kept_for_the_calls_in_flight(run, claude, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(AnnotationStopped, match="disk is full"):
        fail_while(patch, AnswerCache, "put", lambda: len(claude.asked) > 2)
        fail_while(patch, Ledger, "settle", lambda: len(claude.asked) > 2 and (run / SPARE).exists())
        describe(run)
    assert (describe(run).pending, len(claude.asked), (run / SPARE).exists()) == (0, 8, False)


@pytest.mark.parametrize("patient", [True, False])
def test_ctrl_c_keeps_the_calls_that_land_whether_or_not_it_waited(run, claude, monkeypatch, patient):
    arrived, may_answer, threads = threading.Event(), threading.Event(), []

    def hold(where, mark):
        arrived.set()
        may_answer.wait(20)

    def interrupted(pool, function, items, window):
        pool.submit(lambda task: (threads.append(threading.current_thread()), function(task)), next(items))
        arrived.wait(20)
        if patient:
            may_answer.set()
        raise KeyboardInterrupt

    claude.fault = hold
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(calls, "GRACE", 20 if patient else 0)
        patch.setattr(calls, "map_unordered", interrupted)
        describe(run)
    assert read_budget(run).spending.answers == patient and threads[0].daemon
    may_answer.set()
    threads[0].join()
    assert (describe(run).pending, len(claude.asked)) == (0, 8)

"""1,000 samples, one request in ten failing, and twenty kills."""

import os
import random
import signal
import time
from collections import Counter
from contextlib import closing

import pytest

from detecture.miner import ClaudeOptions, mine
from detecture.miner.annotators.claude.request import order_for, pictures_for
from detecture.miner.annotators.claude.store import AnswerCache
from detecture.schemas import Run
from tests.claude_server import annotate_in_small_batches, mark_of
from tests.support import FORKS, banded_mask, write_ade20k

SAMPLES, KILLS, LIMIT = 1000, 20, 10.0


@pytest.fixture(scope="module")
def large_corpus(tmp_path_factory):
    return write_ade20k(tmp_path_factory.mktemp("large"), [banded_mask(shape=(30, 48))] * SAMPLES)


@pytest.mark.parametrize("batch", [False, True], ids=["calls", "batches"])
def test_nothing_is_lost_mixed_up_or_paid_for_twice(large_corpus, claude, batch):
    run = mine("ade20k", root=large_corpus, annotator="none", workers=1).run
    options = ClaudeOptions(batch=batch, max_cost=LIMIT, timeout=3)
    marks = {sample.id: mark_of(pictures_for(sample)[0]) for sample in Run(run).samples()}
    keys = {marks[sample.id]: order_for(sample, "claude-haiku-4-5-20251001").key for sample in Run(run).samples()}
    assert len(keys) == SAMPLES
    claude.fail_at_random(0.1, seed=1)
    claude.latency, claude.batch_seconds, claude.hang_seconds = 0.02, 0.2, 3.5

    dice, stored, kills = random.Random(0), set(), 0
    while True:
        asked_before, traffic_before = len(claude.asked), len(claude.requests)
        process = FORKS.Process(target=annotate_in_small_batches, args=(dict(os.environ), run.resolve(), options))
        process.start()
        moment = traffic_before + (dice.randint(1, 3) if batch else dice.randint(5, 40))
        while process.is_alive() and (kills == KILLS or len(claude.requests) < moment):
            time.sleep(0.002)
        if process.is_alive():
            time.sleep(dice.uniform(0, 0.02))
            os.kill(process.pid, signal.SIGKILL)
        process.join()
        assert not stored & set(claude.asked[asked_before:]), "a stored answer was asked for again"
        if process.exitcode != -signal.SIGKILL:
            break
        kills += 1
        with closing(AnswerCache()) as cache:
            stored = {mark for mark, key in keys.items() if cache.get(key)}

    assert (process.exitcode, kills) == (0, KILLS)
    outcomes = Counter()
    for sample in Run(run).samples():
        outcomes[sample.described] += 1
        names = [f"{marks[sample.id]} part{k}" for k in (1, 2, 3)]
        assert [region.name for region in sample.regions] == names or (sample.problem and not sample.described)
    assert outcomes.total() == SAMPLES and outcomes[False] < 20
    assert claude.dollars <= LIMIT
    if batch:  # a call that is killed in flight is lost; nothing in a batch ever is
        assert max(claude.good_answers.values()) == 1

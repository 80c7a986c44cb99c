"""What the tests of Claude's jobs share."""

import pytest

from detecture.miner import ClaudeOptions, annotate
from detecture.miner.annotators.claude.request import pictures_for
from detecture.schemas import Run
from tests.claude_server import mark_of

both_ways = pytest.mark.parametrize("batch", [False, True], ids=["calls", "batches"])


def describe(run, replace=False, **options):
    return annotate(run, "claude", replace=replace, claude=ClaudeOptions(**options))


def marks(run):
    return [mark_of(pictures_for(sample)[0]) for sample in Run(run).samples()]


def script(server, where, *faults):
    """The next requests of a kind fail in these ways, and the rest succeed."""
    left = list(faults)
    server.fault = lambda place, mark: left.pop(0) if place == where and left else None


def interrupt_in_a_batch(run, server, monkeypatch):
    """Leave a run with a batch that the server has taken, as Ctrl-C does."""

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("detecture.miner.annotators.claude.batches.Batches._find", interrupt)
        describe(run, batch=True)
    assert len(server.batches) == 1

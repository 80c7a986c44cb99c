import threading

import pytest

from detecture.miner.sources.tree import File
from detecture.miner.support import read_ahead
from detecture.miner.support.read_ahead import PROBES, with_read_ahead


class Disk:
    """A fetch takes one tick of its clock, and twenty if the item is not cached."""

    def __init__(self, monkeypatch, cached):
        self.ticks, self.cached, self.arrived = 0, set(cached), [threading.Event() for _ in range(40)]
        monkeypatch.setattr(read_ahead, "perf_counter", lambda: self.ticks)

    def fetch(self, item):
        self.ticks += 1 if item in self.cached else 20
        self.cached.add(item)
        self.arrived[item].set()


def test_items_that_must_be_waited_for_are_fetched_ahead_and_the_order_stays(monkeypatch):
    disk = Disk(monkeypatch, cached=[1])
    assert [item for item in with_read_ahead(range(40), disk.fetch) if disk.arrived[item].wait(30)] == list(range(40))


@pytest.mark.parametrize("first", [0, 1], ids=["all", "but for one"])
def test_cached_items_start_no_thread(monkeypatch, first):
    disk = Disk(monkeypatch, cached=range(first, 40))
    assert list(with_read_ahead(range(40), disk.fetch)) == list(range(40))
    assert not any(event.is_set() for event in disk.arrived[PROBES:])


def test_a_caller_that_stops_leaves_no_thread_and_a_missing_file_is_left_to_the_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(read_ahead, "SLOWER", -1)
    before = set(threading.enumerate())
    items = with_read_ahead([File(str(tmp_path), "gone.png")] * 100, File.fetch)
    next(items)
    items.close()
    assert set(threading.enumerate()) <= before

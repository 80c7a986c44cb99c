import threading
import time

from detecture.miner.sources.tree import File
from detecture.miner.support.read_ahead import WATCHED, with_read_ahead


def test_once_the_caller_waits_the_later_items_are_fetched_and_the_order_stays():
    arrived, seen = [threading.Event() for _ in range(40)], []
    for item in with_read_ahead(range(40), lambda item: arrived[item].set()):
        assert arrived[item].wait(30) if item >= WATCHED else not time.sleep(0.01)
        seen.append(item)
    assert seen == list(range(40)) and not any(event.is_set() for event in arrived[:WATCHED])


def test_a_caller_that_stops_leaves_no_thread_and_a_missing_file_is_left_to_the_reader(tmp_path):
    before = set(threading.enumerate())
    items = with_read_ahead([File(str(tmp_path), "gone.png")] * 100, File.fetch)
    for _ in zip(range(2 * WATCHED), items, strict=False):
        time.sleep(0.01)
    items.close()
    assert set(threading.enumerate()) <= before

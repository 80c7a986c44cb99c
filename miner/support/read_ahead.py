"""Overlapping the wait for a disk or a network drive with the work on what has arrived."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
THREADS = 8
WATCHED = 8  # items, after each of which many the clocks are compared
IDLE = 0.15  # the share of the time so far from which waiting is worth the threads


def with_read_ahead(items: Sequence[T], fetch: Callable[[T], None]) -> Iterator[T]:
    """The items in order. Once the caller is seen to wait, threads `fetch` the rest into the system's cache.

    Files that are cached already cost no more than a look at the clocks.
    """
    began, worked = time.perf_counter(), time.thread_time()
    for start in range(0, len(items), WATCHED):
        yield from items[start : start + WATCHED]
        if time.thread_time() - worked < (1 - IDLE) * (time.perf_counter() - began):
            yield from _fetched(items[start + WATCHED :], fetch)
            return


def _fetched(items: Sequence[T], fetch: Callable[[T], None]) -> Iterator[T]:
    wanted = iter(items)

    def keep_fetching() -> None:
        for item in wanted:
            fetch(item)

    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(THREADS):
            pool.submit(keep_fetching)
        try:
            yield from items
        finally:
            list(wanted)  # leaves the threads nothing more to do

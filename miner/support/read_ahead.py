"""Overlapping the wait for a disk or a network drive with the work on what has arrived."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter

THREADS = 8
PROBES = 5  # items, which tell whether the rest are in the system's cache
SLOWER = 4  # than its second fetch: a file from a fast disk takes about 9 times as long, and a cached one 1.5


def with_read_ahead[T](items: Sequence[T], fetch: Callable[[T], None]) -> Iterator[T]:
    """The items in order. If the first few had to be waited for, threads `fetch` the rest into the system's cache.

    The threads would only slow the work on files that are cached already, above all where the cores are busy.
    """

    def seconds(item: T) -> float:
        began = perf_counter()
        fetch(item)
        return perf_counter() - began

    waits = sum(seconds(item) > SLOWER * seconds(item) for item in items[:PROBES])
    return _fetched(items, fetch) if 2 * waits > PROBES else iter(items)


def _fetched[T](items: Sequence[T], fetch: Callable[[T], None]) -> Iterator[T]:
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

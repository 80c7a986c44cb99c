"""Mapping over a long stream in parallel, without holding it in memory."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice


def cores() -> int:
    return os.process_cpu_count() or 1


def map_unordered[T, R](pool: Executor, function: Callable[[T], R], items: Iterable[T], window: int) -> Iterator[R]:
    """Results as they finish, with at most `window` items submitted at a time."""
    items = iter(items)
    running: set[Future[R]] = set()
    try:
        while running := running | {pool.submit(function, item) for item in islice(items, window - len(running))}:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            for future in finished:
                yield future.result()
    finally:
        for future in running:
            future.cancel()


def map_threads[T, R](function: Callable[[T], R], items: Iterable[T], threads: int | None = None) -> Iterator[R]:
    """For work that spends its time in NumPy, OpenCV, Pillow or the network. Results come in any order."""
    threads = threads or min(cores(), 8)
    with ThreadPoolExecutor(threads) as pool:
        yield from map_unordered(pool, function, items, 2 * threads)

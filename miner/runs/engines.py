"""Where shards are processed: in this process, in a pool of them, or on Ray."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

import cloudpickle

from detecture.miner.support.parallel import cores, map_unordered
from detecture.schemas import DetectureError

from .shard import Shard, ShardNews, process_shard

MOST_ON_WINDOWS = 61  # workers: it can wait on no more handles
Engine = Callable[[Path, Sequence[Shard]], Generator[ShardNews]]


def choose_engine(engine: str, workers: int | None, address: str | None = None) -> Engine:
    if workers is not None and workers < 1:
        raise DetectureError("--workers must be at least 1.")
    if engine == "ray":
        from .ray_engine import on_ray

        return partial(on_ray, workers=workers, address=address)
    if engine != "local":
        raise DetectureError(f"There is no engine called {engine}. Choose local or ray.")
    if address:
        raise DetectureError("--ray-address goes with --engine ray.")
    return partial(_on_this_machine, workers=workers or cores())


def _on_this_machine(run: Path, shards: Sequence[Shard], workers: int) -> Generator[ShardNews]:
    workers = min(workers, len(shards), MOST_ON_WINDOWS if sys.platform == "win32" else workers)
    return _in_pool(run, shards, workers) if workers > 1 else (process_shard(run, shard) for shard in shards)


def _in_pool(run: Path, shards: Sequence[Shard], workers: int) -> Generator[ShardNews]:
    # Forking spares each worker the imports, and spares a user's script the `__main__` guard.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, context, initializer=_follow_parent) as pool:
        try:
            yield from map_unordered(pool, partial(_process_pickled, run), map(cloudpickle.dumps, shards), 2 * workers)
        except BrokenProcessPool:
            raise DetectureError(
                "A worker process was killed, perhaps for want of memory. Run the command again to resume, "
                "with fewer --workers if it recurs."
            ) from None
        except KeyboardInterrupt, GeneratorExit:  # a shard may take minutes, and a kill loses nothing that is done
            for worker in set(multiprocessing.active_children()) - others:
                worker.kill()
            raise


def _process_pickled(run: Path, shard: bytes) -> ShardNews:
    """A shard holds the function that judges its masks, which the standard pickle cannot carry."""
    return process_shard(run, cloudpickle.loads(shard))


def _follow_parent() -> None:
    """Make a worker end with its parent, even after `kill -9`, and leave Ctrl-C to the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

"""The shard function on Ray. Every node needs Detecture installed, and the corpus and the run at the same paths."""

import logging
import os
import socket
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from itertools import islice
from pathlib import Path
from typing import Any

from detecture.miner.support.progress import say
from detecture.schemas import DetectureError
from detecture.schemas.folders import RUN_MARKER

from .shard import Shard, ShardNews, process_shard

LOOK_SECONDS = 1.0  # between looks at the size of the cluster
RETRIES = 5  # for a shard whose worker or node died


def on_ray(run: Path, shards: Iterable[Shard], workers: int | None, address: str | None) -> Generator[ShardNews]:
    """An `Engine`. `workers` is the size of a local cluster, or the most shards at a time on one that is joined."""
    with _connected(workers, address) as ray:
        task, shards = ray.remote(max_retries=RETRIES)(_process_on_node), iter(shards)
        running: list[Any] = []

        def room() -> int:  # asked again and again, since a cluster may grow
            return max(0, (workers or 2 * max(1, int(ray.cluster_resources().get("CPU", 1)))) - len(running))

        try:
            while running := running + [task.remote(run, shard) for shard in islice(shards, room())]:
                finished, running = ray.wait(running, timeout=LOOK_SECONDS)
                yield from ray.get(finished)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, DetectureError | OSError):
                raise error.cause from None
            raise
        except ray.exceptions.RayError as error:
            raise DetectureError(
                f"Ray lost a shard ({type(error).__name__}). Run the command again to resume."
            ) from None
        finally:
            for unfinished in running:
                ray.cancel(unfinished, force=True)


@contextmanager
def private_cluster_environment() -> Iterator[None]:
    """Ray processes that start within this listen on loopback only, and contact nobody.

    Even with usage statistics off, Ray's head asks cloud metadata services where it is running. Its plain HTTP is
    sent to a local port that refuses it.
    """
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        settings |= {"http_proxy": proxy, "HTTP_PROXY": proxy, "no_proxy": "", "NO_PROXY": ""}
        before = os.environ.copy()
        os.environ.update(settings)
        os.environ.pop("ANTHROPIC_API_KEY", None)  # no task needs it, and Ray logs its environment
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


@contextmanager
def _connected(workers: int | None, address: str | None) -> Iterator[Any]:
    with ExitStack() as cleanup:
        cleanup.enter_context(redirect_stdout(sys.stderr))  # Ray prints its news where `--json` puts the summary
        if not address:
            cleanup.enter_context(private_cluster_environment())
        import ray

        if not ray.is_initialized():  # else the caller has a cluster, which stays theirs
            say(f"Joining the Ray cluster at {address}." if address else "Starting a local Ray cluster.")
            place = {"address": address} if address else {"address": "local", "num_cpus": workers}
            try:
                _require_listening(address)
                ray.init(**place, include_dashboard=False, logging_level=logging.ERROR)
            except (OSError, ValueError) as error:
                raise DetectureError(f"Ray at {address or 'this machine'} cannot be reached: {error}.") from None
            cleanup.callback(ray.shutdown)
        yield ray


def _require_listening(address: str | None) -> None:
    """Ray itself would go on trying a wrong address for many minutes."""
    host, _, port = (address or "").removeprefix("ray://").rpartition(":")
    if host:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()


def _process_on_node(run: Path, shard: Shard) -> ShardNews:
    if not (run / RUN_MARKER).exists() or (shard.maker.root and not shard.maker.root.exists()):
        raise DetectureError(
            f"The Ray node {socket.gethostname()} cannot see {run} or the corpus. Nodes must share a file system."
        )
    return process_shard(run, shard)

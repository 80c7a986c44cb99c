"""Timing a whole process, and printing a figure beside its target."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
MINER, MODEL = (Path(sys.executable).with_name(name) for name in ("detecture-miner", "detecture"))
_missed: list[str] = []


class Cost(NamedTuple):
    seconds: float  # on the clock, start-up included
    megabytes: float  # the peak resident size of the largest process
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(*command: object, cwd: Path | None = None, one_core: bool = False, env: Mapping[str, str] = {}) -> Cost:
    """Run a command to its end, with no Claude key unless `env` gives one. A failure ends the benchmark."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ANTHROPIC_")} | dict(env)
    pin = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))] if one_core else []
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak starts at its parent's size, so a small process stands between this one and the command.
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, f"{folder}/peak"]
        started = time.perf_counter()
        done = subprocess.run(
            [*launcher, *pin, *map(str, command)], cwd=cwd, env=environment, capture_output=True, text=True
        )
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
        return Cost(seconds, int(Path(folder, "peak").read_text()) / 1024, done.stdout)


_LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(str(usage.ru_maxrss))
sys.exit(status != 0)
"""


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="detecture-benchmark-") as folder:
        yield Path(folder)


def report(name: str, value: float, unit: str = "×", least: float | None = None, most: float | None = None) -> None:
    """One line: a figure, and whether it meets its target."""
    target = f"at least {least:g}" if least is not None else f"at most {most:g}" if most is not None else ""
    met = (least is None or value >= least) and (most is None or value <= most)
    verdict = f"  ({target}: {'met' if met else 'MISSED'})" if target else ""
    print(f"{name:<64}{value:>10,.2f} {unit}{verdict}", flush=True)
    if not met:
        _missed.append(name.strip())


def run_benchmark(benchmark: Callable[[], None]) -> None:
    """Run a benchmark to its end, and exit with status 1 if it missed a target."""
    benchmark()
    if _missed:
        sys.exit(f"Missed: {'; '.join(_missed)}")

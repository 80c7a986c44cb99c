"""Each newer command is killed at random moments, run twice at once, and given too little room. Its result must hold.

A limit on the size of a file stands in for a full disk: a write past it fails in the same way.
"""

import argparse
import random
import resource
import shlex
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path

from .measure import DATA, MINER, report, run_benchmark, scratch, timed

KILLS, LIMITS = 3, (1_000, 60_000, 3_000_000)  # bytes
# Each with the files that must come out the same.
COMMANDS = {
    "train": ("detecture train run --max-steps 60", "checkpoint/*"),
    "learn": ("detecture learn steel/examples --classes steel/classes.csv --steps 40", "checkpoint/*"),
    "ask": ("detecture predict plain/images --texture brick --texture grass", "[!.]*"),
    "descriptions": ("detecture descriptions run", "index.html"),
    "export": ("detecture-miner export run --format semantic --val-share 0.3", "*_dir/*/*"),
}


class Trial:
    def __init__(self, folder: Path, command: str, pattern: str) -> None:
        program, *arguments = shlex.split(command)
        self.folder, self.pattern, self.command = (
            folder,
            pattern,
            [MINER.with_name(program), *arguments, "--out", "out"],
        )
        self.seconds = timed(*self.command, cwd=folder).seconds
        self.expected = self.take_results()

    def start(self, most_bytes: int = resource.RLIM_INFINITY) -> subprocess.Popen[str]:
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(self.command, cwd=self.folder, preexec_fn=limit, **pipes)

    def is_plain(self, process: subprocess.Popen[str]) -> bool:
        """Whether it ends well, or with a message for a user."""
        said = process.communicate(timeout=60 + 10 * self.seconds)[1]
        if process.returncode:
            print("   ", said if "Traceback" in said else said.strip().rpartition("\n")[2])
        return process.returncode in (0, 1) and "Traceback" not in said

    def ends_the_same(self) -> bool:
        timed(*self.command, cwd=self.folder)
        return self.take_results() == self.expected

    def take_results(self) -> dict[Path, bytes]:
        results = {path: path.read_bytes() for path in (self.folder / "out").glob(self.pattern)}
        shutil.rmtree(self.folder / "out")
        assert results
        return results


def faults_of(trial: Trial) -> dict[str, bool]:
    for _ in range(KILLS):
        with trial.start() as process:
            time.sleep(random.uniform(0.3, 0.9) * trial.seconds)
            process.kill()
    sound = {"killed": trial.ends_the_same()}
    sound["twice at once"] = sum(map(trial.is_plain, [trial.start(), trial.start()])) + trial.ends_the_same() == 3
    sound["full disk"] = sum(trial.is_plain(trial.start(limit)) for limit in LIMITS) + trial.ends_the_same() > len(
        LIMITS
    )
    return {name: not is_sound for name, is_sound in sound.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=COMMANDS, nargs="+", default=list(COMMANDS))
    with scratch() as folder:
        timed(MINER, "mine", "demo", "--limit", 10, "--out", "run", cwd=folder)
        timed(MINER, "export", "run", "--format", "masks", "--out", "plain", cwd=folder)
        (folder / "steel").symlink_to(DATA / "steel")
        for name in parser.parse_args().only:
            for mishap, failed in faults_of(Trial(folder, *COMMANDS[name])).items():
                report(f"{name}, {mishap}: faults", failed, "", most=0)


if __name__ == "__main__":
    run_benchmark(main)

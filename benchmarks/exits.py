"""Whether processes that have read Parquet exit cleanly. Arrow's threads can abort one that is on its way out."""

import subprocess
import sys

from detecture.miner import mine
from detecture.miner.support.parallel import map_threads

from .measure import report, run_benchmark, scratch

READ = "import sys; from detecture.schemas import Run; Run(sys.argv[1]).scores()"


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    with scratch() as folder:
        command = [sys.executable, "-c", READ, mine("demo", limit=3, out=folder).run]
        failed = sum(map_threads(lambda _: subprocess.run(command).returncode != 0, range(count)))
    report(f"Processes of {count:,} that did not exit cleanly", failed, "", most=0)


if __name__ == "__main__":
    run_benchmark(main)

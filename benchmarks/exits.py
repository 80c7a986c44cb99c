"""Whether processes that have read Parquet exit cleanly. Arrow's threads can abort one that is on its way out."""

import sys

from .measure import MINER, report, run_benchmark, scratch, timed

# Each child is forked once the imports are done, and then reads and shuts Python down as any process does.
READERS = """
import os, sys
from detecture.schemas import Run

failed = 0
for _ in range(int(sys.argv[2])):
    if not (child := os.fork()):
        Run(sys.argv[1]).scores()
        sys.exit()
    failed += os.waitpid(child, 0)[1] != 0
print(failed)
"""


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    with scratch() as folder:
        timed(MINER, "mine", "demo", "--limit", 3, "--out", folder)
        failed = int(timed(sys.executable, "-c", READERS, folder, count).output)
    report(f"Processes of {count:,} that did not exit cleanly", failed, "", most=0)


if __name__ == "__main__":
    run_benchmark(main)

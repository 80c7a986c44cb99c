"""Notes and progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import DownloadColumn, MofNCompleteColumn, Progress

from .text import printable

LOG_SECONDS = 10


def say(note: str) -> None:
    print(printable(note), file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: int, done: int = 0, in_bytes: bool = False) -> Iterator[Callable[[int], None]]:
    """Yields `advance(n)`. A terminal gets a bar; a log gets a line now and then."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), DownloadColumn() if in_bytes else MofNCompleteColumn()
    # No refresh thread: workers are forked while the bar shows.
    bar = Progress(*columns, console=console, auto_refresh=False, transient=True, disable=not console.is_terminal)
    task_id = bar.add_task(label, total=total, completed=done)
    task, shown = bar.tasks[0], time.monotonic()

    def advance(count: int) -> None:
        nonlocal shown
        bar.advance(task_id, count)
        if time.monotonic() - shown < (0.1 if console.is_terminal else LOG_SECONDS):
            return
        shown = time.monotonic()
        bar.refresh()
        if not console.is_terminal:
            left = f", {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
            say(f"{label}: {int(task.completed):,} of {total:,}{left}")

    with bar:
        yield advance

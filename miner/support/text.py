"""Text that comes from users: reading it, and showing it as text."""

import re
import shlex
import shutil
import sys
from pathlib import Path

from detecture.schemas import DetectureError

FORMULA = re.compile(r"'* *[=+@\t\r-]")  # with any apostrophes, so that reading takes off only the one that was added


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DetectureError(f"{path} is not UTF-8 text. Save it again with the UTF-8 encoding.") from None


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a file name cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def as_cell(text: str) -> str:
    """Text that a spreadsheet shows, and does not run as a formula."""
    return f"'{text}" if FORMULA.match(text) else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def program(name: str = "detecture-miner") -> str:
    """A command of ours as the user can type it: by its path if it was started so, and is not on PATH."""
    started = Path(sys.argv[0])
    is_ours = started.stem in ("detecture", "detecture-miner")
    return str(started.with_stem(name)) if is_ours and not shutil.which(name) else name


def command(*words: str | Path) -> str:
    """A line of `detecture-miner` that runs as it is printed."""
    return shlex.join([program(), *map(str, words)])

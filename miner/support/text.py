"""Text that comes from users: reading it, and showing it as text."""

from pathlib import Path

from detecture.schemas import DetectureError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DetectureError(f"{path} is not UTF-8 text. Save it again with the UTF-8 encoding.") from None


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a file name cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

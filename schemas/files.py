"""Writing files and folders so that a kill, a second process or a wrong path loses nothing."""

import os
import re
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from .errors import DetectureError

LOCK = ".detecture.lock"
PARTIAL, STAGING = ".detecture-partial", ".detecture-staging"
_DEVICES = "(con|prn|aux|nul|(com|lpt)[0-9¹²³])"
_DESKTOP_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


@contextmanager
def atomic(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which appears at `path` whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        error.filename = error.filename or str(path)  # a full disk names no file
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: Path, content: bytes | str) -> None:
    with atomic(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_together(files: dict[Path, bytes | str]) -> None:
    """Replace files that belong together. The last one vouches for the others, so it never lies beside a mixture."""
    *_, voucher = files
    with ExitStack() as renames:
        for path in reversed(files):  # they are renamed as the stack unwinds, once all are written
            file = renames.enter_context(atomic(path))
            file.write(content.encode() if isinstance(content := files[path], str) else content)
            file.flush()
        voucher.unlink(missing_ok=True)


def is_litter(name: str) -> bool:
    """Whether a file is one that nobody would miss: our lock, a write cut short, or a file manager's."""
    return name == LOCK or name in _DESKTOP_LITTER or name.endswith((PARTIAL, STAGING)) or name.startswith("._")


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other processes from writing to a folder, and clear away what a killed one left half-written."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0.3)  # the workers of a killed process take a moment to follow it
    except Timeout, FileNotFoundError:  # the other may have removed its working folder meanwhile
        raise DetectureError(f"Another process is writing to {folder}. Wait for it to finish, or stop it.") from None
    try:
        for partial in folder.rglob(f".*{PARTIAL}"):
            partial.unlink(missing_ok=True)
        yield
    finally:
        lock.release()


def safe_name(id_: str) -> str:
    """An id as a relative path that stays inside its folder on any system. Different ids give different paths."""

    def escaped(part: str) -> str:
        part = re.sub(r"^\.|[^\w ().,+=-]", lambda m: "".join(f"%{byte:02X}" for byte in m[0].encode()), part) or "%"
        # Windows keeps these names for devices, whatever their suffix, and takes a last dot or space off a folder's.
        part = re.sub(rf"(?i)^(?={_DEVICES} *(\.|$)).|[. ]$", lambda m: f"%{ord(m[0]):02X}", part)
        return part if len(part.encode()) <= 200 else f"{part[:40]}%%{zlib.crc32(part.encode()):08x}"

    return "/".join(map(escaped, id_.split("/")))

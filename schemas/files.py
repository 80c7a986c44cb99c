"""Writing files and folders so that a kill, a second process or a wrong path loses nothing."""

import json
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from .errors import DetectureError, first_problem
from .records import FORMAT_VERSION

Info = TypeVar("Info", bound=BaseModel)
LOCK = ".detecture.lock"
PARTIAL, STAGING = ".detecture-partial", ".detecture-staging"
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


def read_info(path: Path, record: type[Info], kind: str) -> Info:
    """The JSON file that describes a stored folder, such as a run."""
    if not path.is_file():
        raise DetectureError(f"{path.parent} is not a Detecture {kind}: it has no {path.name}.")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise DetectureError(f"{path} has format version {fields['format_version']}. Upgrade Detecture to open it.")
        return record.model_validate(fields)
    except ValidationError as error:
        raise DetectureError(f"{path} does not describe a Detecture {kind} ({first_problem(error)}).") from None
    except (ValueError, KeyError, TypeError):
        raise DetectureError(f"{path} does not describe a Detecture {kind}. Name another folder.") from None


def is_litter(name: str) -> bool:
    """Whether a file is one that nobody would miss: our lock, a write cut short, or a file manager's."""
    return name == LOCK or name in _DESKTOP_LITTER or name.endswith((PARTIAL, STAGING)) or name.startswith("._")


def require_unused(folder: Path, marker: str) -> None:
    """Refuse a folder that has files in it, unless `marker` shows that the same command made it."""
    if folder.exists() and not folder.is_dir():
        raise DetectureError(f"{folder} is a file, not a folder. Choose another --out.")
    if folder.exists() and not (folder / marker).exists() and not all(map(is_litter, os.listdir(folder))):
        raise DetectureError(f"{folder} already holds other files, which stay as they are. Choose another --out.")


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keep other processes from writing to a folder, and clear away what a killed one left half-written."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0.3)  # the workers of a killed process take a moment to follow it
    except Timeout:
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
        return part if len(part.encode()) <= 200 else f"{part[:40]}%%{zlib.crc32(part.encode()):08x}"

    return "/".join(map(escaped, id_.split("/")))

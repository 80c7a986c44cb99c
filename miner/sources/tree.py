"""Files in a folder or in a zip, which is read in place."""

import io
import os
import zipfile
import zlib
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from detecture.schemas import DetectureError

MAX_MEMBER_BYTES = 1 << 30


class File(NamedTuple):
    root: str
    name: str  # below the root, with forward slashes
    zipped: bool = False

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.read()) if self.zipped else open(f"{self.root}/{self.name}", "rb")

    def read(self) -> bytes:
        if not self.zipped:
            with open(f"{self.root}/{self.name}", "rb", buffering=0) as file:
                return file.read()
        archive = _archive(self.root)
        if archive.getinfo(self.name).file_size > MAX_MEMBER_BYTES:
            raise OSError(f"unpacks to more than {MAX_MEMBER_BYTES >> 30} GiB")
        try:
            return archive.read(self.name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise OSError(f"cannot be unpacked: {error}") from None

    def stamp(self, exact: bool = False) -> tuple[int, ...]:
        """Changes whenever the file does. An `exact` one reads it, and is the same for any copy."""
        if self.zipped:
            member = _archive(self.root).getinfo(self.name)
            return member.file_size, member.CRC
        try:
            if exact:
                return len(content := self.read()), zlib.crc32(content)
            status = os.stat(f"{self.root}/{self.name}")
        except OSError:
            return ()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Tree:
    """A folder or a zip. Hidden files and folders, such as `.DS_Store` and `._x.png`, are not part of it."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        if not self.path.exists():
            raise DetectureError(f"{path} does not exist.")
        self.zipped = not self.path.is_dir()
        self._members = [n for n in _archive(str(self.path)).namelist() if _visible(n)] if self.zipped else []

    def file(self, name: str) -> File:
        return File(str(self.path), name, self.zipped)

    def files(self, folder: str, suffixes: Collection[str]) -> list[File]:
        """The files at any depth below a folder ("" is the top) that have one of these lower-case suffixes."""
        root, prefix, endings = str(self.path), f"{folder}/" if folder else "", tuple(suffixes)
        if self.zipped:
            names = [name for name in self._members if name.startswith(prefix) and name.lower().endswith(endings)]
        else:
            names = list(self._walk(prefix, endings, frozenset()))
        return [File(root, name, self.zipped) for name in sorted(names)]

    def children(self, folder: str = "") -> list[str]:
        """The names of the files and folders directly in a folder; none if it does not exist."""
        if self.zipped:
            prefix = f"{folder}/" if folder else ""
            return sorted({n[len(prefix) :].partition("/")[0] for n in self._members if n.startswith(prefix)} - {""})
        path = self.path / folder
        return sorted(filter(_visible, os.listdir(path))) if os.path.isdir(path) and os.access(path, os.R_OK) else []

    def _walk(self, prefix: str, endings: tuple[str, ...], ancestors: frozenset[str]) -> Iterator[str]:
        folder = os.path.realpath(f"{self.path}/{prefix}")
        if folder in ancestors or not os.path.isdir(folder):  # a link may lead back up
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(_HIDDEN):
                    continue
                if entry.name.lower().endswith(endings):  # asked first: telling what a link is costs a system call
                    yield prefix + entry.name
                elif entry.is_dir():
                    yield from self._walk(f"{prefix}{entry.name}/", endings, ancestors | {folder})


_HIDDEN = (".", "__MACOSX")


def _visible(name: str) -> bool:
    return not any(part.startswith(_HIDDEN) for part in name.split("/"))


def _archive(path: str) -> zipfile.ZipFile:
    return _open_archive(path, os.getpid(), os.stat(path).st_ctime_ns)


@lru_cache(maxsize=2)
def _open_archive(path: str, process: int, changed: int) -> zipfile.ZipFile:
    """One handle for each process, since forked workers would share its position, and for each state of the file."""
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise DetectureError(f"{path} is neither a folder nor a whole zip file. Was its download cut short?") from None

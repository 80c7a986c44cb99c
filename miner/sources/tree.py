"""Files in a folder or in a zip, which is read in place."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from detecture.schemas import DetectureError

MAX_MEMBER_BYTES = 1 << 30
FETCHED_BYTES = 1 << 14
_HEADER_BYTES = 1 << 12  # the default buffer would read all of a photo for the sake of its header


class File(NamedTuple):
    root: str
    name: str  # below the root, with forward slashes
    zipped: bool = False
    content: bytes | None = None  # see `in_memory`

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.read()) if self.zipped else open(f"{self.root}/{self.name}", "rb", _HEADER_BYTES)

    def in_memory(self) -> File:
        """Read once, for both `read` and an exact `stamp`."""
        return File(self.root, self.name, self.zipped, self.read())

    def read(self) -> bytes:
        if self.content is not None:
            return self.content
        if not self.zipped:
            with open(f"{self.root}/{self.name}", "rb", buffering=0) as file:
                return file.read()
        archive, members = _archive(self.root)
        if members[self.name].file_size > MAX_MEMBER_BYTES:
            raise OSError(f"unpacks to more than {MAX_MEMBER_BYTES >> 30} GiB")
        try:
            return archive.read(members[self.name])
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise OSError(f"cannot be unpacked: {error}") from None

    def fetch(self) -> None:
        """Bring both ends into the system's cache: all of a small mask, and what `read_header` needs of a photo."""
        if not self.zipped:
            with suppress(OSError), open(f"{self.root}/{self.name}", "rb", buffering=0) as file:
                if len(file.read(FETCHED_BYTES)) == FETCHED_BYTES:
                    file.seek(-1, os.SEEK_END)
                    file.read()

    def stamp(self, exact: bool = False) -> tuple[int, ...]:
        """Changes whenever the file does. An `exact` one reads it, and is the same for any copy."""
        if self.zipped:
            member = _archive(self.root).members[self.name]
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
        self._listings = _listings(_archive(str(self.path)).members) if self.zipped else {}

    def file(self, name: str) -> File:
        return File(str(self.path), name, self.zipped)

    def files(self, folder: str, suffixes: Collection[str]) -> list[File]:
        """The files at any depth below a folder ("" is the top) that have one of these lower-case suffixes."""
        root, prefix, endings = str(self.path), f"{folder}/" if folder else "", tuple(suffixes)
        names = self._walk_zip(prefix, endings) if self.zipped else self._walk(prefix, endings, frozenset())
        return [File(root, name, self.zipped) for name in sorted(names)]

    def children(self, folder: str = "") -> list[str]:
        """The names of the files and folders directly in a folder; none if it does not exist."""
        if self.zipped:
            return sorted(name.rstrip("/") for name in self._listings.get(f"{folder}/" if folder else "", ()))
        path = self.path / folder
        return sorted(filter(_visible, os.listdir(path))) if os.path.isdir(path) and os.access(path, os.R_OK) else []

    def folders(self, folder: str = "") -> list[str]:
        """The names of the folders directly in a folder."""
        if self.zipped:
            return sorted(
                name[:-1] for name in self._listings.get(f"{folder}/" if folder else "", ()) if name[-1] == "/"
            )
        # Asked first, since telling what a link is costs a system call: a name such as a.jpg is a file's.
        names = (name for name in self.children(folder) if not _FILE_NAME.search(name))
        return [name for name in names if os.path.isdir(self.path / folder / name)]

    def _walk_zip(self, prefix: str, endings: tuple[str, ...]) -> Iterator[str]:
        folders = [prefix]
        for folder in folders:
            for name in self._listings.get(folder, ()):
                if name[-1] == "/":
                    folders.append(folder + name)
                elif name.lower().endswith(endings):
                    yield folder + name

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
_FILE_NAME = re.compile(r"\.(jpe?g|png|tiff?|json|txt|npy|xml)$", re.IGNORECASE)
_ROOTED = re.compile(r"^(\.?/)+")


def _visible(name: str) -> bool:
    return not any(part.startswith(_HIDDEN) for part in name.split("/"))


def _listings(members: Iterable[str]) -> dict[str, set[str]]:
    """What each folder of a zip holds. The name of a folder ends in a slash."""
    listings: dict[str, set[str]] = {}
    for path in filter(_visible, members):
        while path:
            folder = path[: path.rfind("/", 0, -1) + 1]
            is_known = folder in listings
            listings.setdefault(folder, set()).add(path[len(folder) :])
            path = "" if is_known else folder
    return listings


class _Archive(NamedTuple):
    file: zipfile.ZipFile
    members: dict[str, zipfile.ZipInfo]  # by their plain paths


def _archive(path: str) -> _Archive:
    return _open_archive(path, os.getpid(), os.stat(path).st_ctime_ns)


@lru_cache(maxsize=2)
def _open_archive(path: str, process: int, changed: int) -> _Archive:
    """One handle for each process, since forked workers would share its position, and for each state of the file."""
    try:
        file = zipfile.ZipFile(path)
    except zipfile.BadZipFile:
        raise DetectureError(f"{path} is neither a folder nor a whole zip file. Was its download cut short?") from None
    # Some tools write backslashes, or start each path with a slash or a dot.
    paths = (_ROOTED.sub("", member.filename.replace("\\", "/")) for member in file.filelist)
    return _Archive(file, dict(zip(paths, file.filelist, strict=True)))

"""Replacing a whole output folder in one step."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import DetectureError
from .files import STAGING, is_litter, sole_writer, write_file
from .folders import MANIFEST, require_unused


@contextmanager
def staged_folder(folder: Path, kind: str) -> Iterator[Path]:
    """An empty folder to fill, which then takes the place of `folder` in one step.

    What it replaces must be empty, or an earlier folder of the same `kind` that nobody has added to or edited.
    """
    target = folder.expanduser().resolve()
    _require_replaceable(folder, target, kind)
    staging = target.with_name(f".{target.name}{STAGING}")
    with sole_writer(staging):
        try:
            new, old = staging / "new", staging / "old"
            for leftover in (new, old):
                shutil.rmtree(leftover, ignore_errors=True)
            new.mkdir()
            yield new
            write_file(new / MANIFEST, json.dumps({kind: _contents(new)}, indent=1))
            _require_replaceable(folder, target, kind)
            if target.exists():
                target.rename(old)
            new.rename(target)
        except OSError as error:
            error.filename = error.filename or str(folder)  # a full disk names no file
            raise
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _require_replaceable(folder: Path, target: Path, kind: str) -> None:
    require_unused(target, MANIFEST)
    if target.is_mount() or Path.cwd().is_relative_to(target):
        raise DetectureError(f"{folder} is mounted or in use, and cannot be replaced. Give --out a folder inside it.")
    if (target / MANIFEST).exists():
        written = json.loads((target / MANIFEST).read_bytes()).get(kind, {})
        if foreign := [name for name, stamp in _contents(target).items() if written.get(name) != stamp]:
            raise DetectureError(
                f"{folder} holds {foreign[0]}, which this command did not write or which has been edited. "
                "Move it away, or choose another --out."
            )


def _contents(folder: Path) -> dict[str, int]:
    """Each file with a number that an edit would change: a checksum, or for a large file its size."""
    contents = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != MANIFEST and not is_litter(path.name):
            size = path.stat().st_size
            contents[path.relative_to(folder).as_posix()] = size if size > 1 << 20 else zlib.crc32(path.read_bytes())
    return contents

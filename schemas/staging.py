"""Replacing a whole output folder in one step."""

import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from .errors import DetectureError
from .files import LOCK, STAGING, is_litter, sole_writer, write_file
from .folders import MANIFEST, require_unused

Contents = dict[str, int]  # each file, with a number that an edit would change


class Editable(NamedTuple):
    """A file that users may write in, since its writer carries their part over."""

    name: str
    fixed_part: Callable[[bytes], bytes]
    advice: str  # for someone who has edited the fixed part


@contextmanager
def staged_folder(folder: Path, kind: str, marker: str = MANIFEST, editable: Editable | None = None) -> Iterator[Path]:
    """An empty folder to fill, which then takes the place of `folder` in one step.

    What it replaces must be empty, or an earlier folder of the same `kind` that nobody has added to or edited.
    If that has lost its manifest, `marker` shows that it is ours, and it is replaced only by the same files.
    """
    target = folder.expanduser().resolve()
    if os.path.ismount(target) or Path.cwd().is_relative_to(target):
        raise DetectureError(f"{folder} is mounted or in use, and cannot be replaced. Give --out a folder inside it.")

    def require_replaceable(successor: Contents | None) -> None:
        require_unused(target, MANIFEST if (target / MANIFEST).exists() else marker)
        manifest = _read_manifest(target)
        known = successor if manifest is None else manifest.get(kind, {})
        if known is None:
            return
        if foreign := [name for name, stamp in _contents(target, editable).items() if known.get(name) != stamp]:
            if manifest is None:
                raise DetectureError(
                    f"{folder / MANIFEST} is lost or damaged, so {foreign[0]} may hold your own work. "
                    "Move the folder away, or choose another --out."
                )
            advice = f" {editable.advice}" if editable and foreign[0] == editable.name and kind in manifest else ""
            raise DetectureError(
                f"{folder} holds {foreign[0]}, which this command did not write or which has been edited. "
                f"Move it away, or choose another --out.{advice}"
            )

    with _staging_for(target) as staging:
        new, old = staging / "new", staging / "old"
        try:
            _settle(target, new, old)
            require_replaceable(None)
            new.mkdir()
            yield new
            contents = _contents(new, editable)
            write_file(new / MANIFEST, json.dumps({kind: contents}, indent=1))
            require_replaceable(contents)
            if target.exists():
                target.rename(old)
            new.rename(target)
        except OSError as error:
            error.filename = error.filename or str(folder)  # a full disk names no file
            raise
        finally:
            _settle(target, new, old)


def was_interrupted(folder: Path) -> bool:
    """Whether a folder was moved aside for a successor that never took its place."""
    return not folder.exists() and (_staging_of(folder.resolve()) / "old").exists()


def _staging_of(target: Path) -> Path:
    return target.with_name(f".{target.name}{STAGING}")


@contextmanager
def _staging_for(target: Path) -> Iterator[Path]:
    staging, held = _staging_of(target), False
    try:
        with sole_writer(staging):
            held = True
            yield staging
    finally:
        if held:  # only now: Windows cannot delete a lock that is open
            with suppress(OSError):
                (staging / LOCK).unlink(missing_ok=True)
                staging.rmdir()


def _settle(target: Path, new: Path, old: Path) -> None:
    """Clear up after an attempt. If it stopped between its two renames, the earlier folder goes back."""
    if old.exists() and (new.exists() or not target.exists()):
        old.rename(target)
    elif old.exists():
        old.rename(new)  # so that a folder that is half deleted is never put back
    shutil.rmtree(new, ignore_errors=True)


def _read_manifest(folder: Path) -> dict[str, Contents] | None:
    try:
        return TypeAdapter(dict[str, Contents]).validate_json((folder / MANIFEST).read_bytes())
    except FileNotFoundError, ValidationError:
        return None


def _contents(folder: Path, editable: Editable | None) -> Contents:
    """A small file's number is a checksum, and a large one's is its size."""
    contents = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name != MANIFEST and not is_litter(path.name):
            name, size = path.relative_to(folder).as_posix(), path.stat().st_size
            if editable and name == editable.name:
                contents[name] = zlib.crc32(editable.fixed_part(path.read_bytes()))
            else:
                contents[name] = size if size > 1 << 20 else zlib.crc32(path.read_bytes())
    return contents

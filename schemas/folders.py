"""Output folders: how one is known, claimed and resumed."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import ValidationError

from .base import FORMAT_VERSION, Record
from .errors import DetectureError, first_problem
from .files import is_litter, sole_writer, write_file

RUN_MARKER, RESULTS_MARKER, TRAINING_MARKER = "run.json", ".detecture-output.json", "training.json"
LEARNING_MARKER = "learning.json"
SPARE = ".spare"  # a folder of second copies
MANIFEST = ".detecture-files.json"  # of a folder that is replaced whole, such as an export


class NewerFormat(DetectureError):
    pass


class FolderInfo(Record):
    """The JSON file that marks a folder as ours, and says what made it."""

    MARKER: ClassVar[str]
    KIND: ClassVar[str]  # for messages

    format_version: int = FORMAT_VERSION

    def identity(self) -> dict[str, Any]:
        """The settings that a command must repeat in order to resume in the folder."""
        return {}

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / cls.MARKER
        if not path.is_file():
            raise DetectureError(f"{folder} is not a Detecture {cls.KIND}: it has no {cls.MARKER}.")
        try:
            fields = json.loads(path.read_bytes())
            if (stored := fields["format_version"]) > FORMAT_VERSION:
                raise NewerFormat(f"{path} has format version {stored}. Upgrade Detecture to open it.")
            return cls.model_validate(fields)
        except ValidationError as error:
            raise DetectureError(f"{path} does not describe a Detecture {cls.KIND} ({first_problem(error)}).") from None
        except ValueError, RecursionError:
            raise DetectureError(f"{path} is damaged or cut short. Restore it, or name another folder.") from None
        except KeyError, TypeError:
            raise DetectureError(f"{path} does not describe a Detecture {cls.KIND}. Name another folder.") from None

    def write(self, folder: Path) -> None:
        fields = self.model_dump(mode="json") | {"format_version": FORMAT_VERSION}
        write_file(folder / self.MARKER, json.dumps(fields, indent=2) + "\n")


@contextmanager
def claim_folder[Info: FolderInfo](folder: Path, wanted: Info) -> Iterator[Info]:
    """Hold a folder as its only writer, and give its info: the stored one if the same work was begun there."""
    earlier_work(folder, wanted)  # before the lock file: the folder may not be ours at all
    with sole_writer(folder):
        if not (earlier := earlier_work(folder, wanted)):
            wanted.write(folder)
        yield earlier or wanted


def earlier_work[Info: FolderInfo](folder: Path, wanted: Info) -> Info | None:
    """The info of the same work, if the folder holds any of it. A folder that holds anything else is refused."""
    require_unused(folder, wanted.MARKER)
    if not (folder / wanted.MARKER).exists():
        return None
    earlier = type(wanted).read(folder)
    if all(name in (wanted.MARKER, SPARE) or is_litter(name) for name in os.listdir(folder)):
        return None
    had, asked = dict(_flat(earlier.identity())), dict(_flat(json.loads(json.dumps(wanted.identity()))))
    if changed := [name for name in had | asked if had.get(name) != asked.get(name)]:
        changes = "; ".join(
            f"{name}: {_shown(had.get(name))} then, {_shown(asked.get(name))} now" for name in changed[:2]
        )
        raise DetectureError(
            f"{folder} holds a {wanted.KIND} with other settings ({changes}), which stays as it is. "
            "Repeat its command to resume it, or choose another --out."
        )
    return earlier


def require_unused(folder: Path, marker: str) -> None:
    """Refuse a folder that has files in it, unless `marker` shows that the same command made it."""
    if folder.exists() and not folder.is_dir():
        raise DetectureError(f"{folder} is a file, not a folder. Choose another --out.")
    if folder.exists() and not (folder / marker).exists() and not all(map(is_litter, os.listdir(folder))):
        raise DetectureError(f"{folder} already holds other files, which stay as they are. Choose another --out.")


def is_output_folder(folder: Path) -> bool:
    """Whether one of our commands wrote it. Other tools also write a `run.json`, so that one is looked into."""
    if any(os.path.exists(folder / name) for name in (RESULTS_MARKER, MANIFEST)):
        return True
    named = (folder / name for name in (RUN_MARKER, TRAINING_MARKER, LEARNING_MARKER))
    return any(os.path.isfile(path) and b'"format_version"' in path.read_bytes() for path in named)


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _shown(value: Any) -> str:
    text = "not set" if value is None else str(value)
    return text if len(text) <= 80 else f"{text[:79]}…"

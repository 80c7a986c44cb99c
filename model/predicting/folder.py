"""A folder of results that `predict`, `evaluate` or `instances` fills bit by bit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from detecture.schemas import DetectureError
from detecture.schemas.files import sole_writer
from detecture.schemas.folders import RESULTS_MARKER, FolderInfo, claim_folder, earlier_work


class ResultsInfo(FolderInfo):
    MARKER = RESULTS_MARKER
    KIND = "folder of results"

    command: str
    settings: dict[str, Any]  # whatever shapes the results, as JSON values
    photos: dict[str, str] = {}  # which photo each id was given to; see `photo_files.name_photos`

    def identity(self) -> dict[str, Any]:
        return {"command": self.command} | self.settings


@contextmanager
def results_folder(folder: str | Path, command: str, settings: Mapping[str, Any]) -> Iterator[Path]:
    path, wanted = Path(folder).expanduser(), ResultsInfo(command=command, settings=dict(settings))
    if _holds_only_a_dry_run(path):
        with sole_writer(path):
            if _holds_only_a_dry_run(path):
                wanted.write(path)
    with claim_folder(path, wanted):
        yield path


def is_free_for(folder: Path, command: str, settings: Mapping[str, Any]) -> bool:
    """Whether `results_folder` would take it."""
    try:
        earlier_work(folder, ResultsInfo(command=command, settings=dict(settings)))
    except DetectureError:
        return False
    return True


def textures_of(folder: Path) -> list[str]:
    """What the labels in a folder stand for, if `predict` was asked for textures there."""
    return (ResultsInfo.read(folder).settings.get("textures") or []) if (folder / RESULTS_MARKER).is_file() else []


def _holds_only_a_dry_run(folder: Path) -> bool:
    """`predict` names its photos before it stores a result, except in a dry run, which binds no later command."""
    if not (folder / RESULTS_MARKER).is_file():
        return False
    info = ResultsInfo.read(folder)
    return info.command == "predict" and not info.photos

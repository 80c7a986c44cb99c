"""A folder of results that `predict`, `evaluate` or `instances` fills bit by bit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from detecture.schemas import DetectureError
from detecture.schemas.files import sole_writer
from detecture.schemas.folders import RESULTS_MARKER, claim_folder, earlier_work
from detecture.schemas.results import ResultsInfo

REPORT = "report.json"  # marks a finished evaluation


@contextmanager
def results_folder(folder: str | Path, command: str, settings: Mapping[str, Any]) -> Iterator[Path]:
    path, wanted = Path(folder).expanduser(), ResultsInfo(command=command, settings=dict(settings))
    if _gives_way(path, wanted):
        with sole_writer(path):
            if _gives_way(path, wanted):
                wanted.write(path)
    with claim_folder(path, wanted):
        yield path


def is_free_for(folder: Path, command: str, settings: Mapping[str, Any]) -> bool:
    """Whether `results_folder` would take it."""
    wanted = ResultsInfo(command=command, settings=dict(settings))
    try:
        if not _gives_way(folder, wanted):
            earlier_work(folder, wanted)
    except DetectureError:
        return False
    return True


def textures_of(folder: Path) -> list[str]:
    """What the labels in a folder stand for, if `predict` was asked for textures there."""
    return (ResultsInfo.read(folder).settings.get("textures") or []) if (folder / RESULTS_MARKER).is_file() else []


def _gives_way(folder: Path, wanted: ResultsInfo) -> bool:
    """Whether the folder's command left nothing that other settings could spoil, so that it binds no later one."""
    if not (folder / RESULTS_MARKER).is_file():
        return False
    info = ResultsInfo.read(folder)
    if info.command == "evaluate":  # it may have stopped to ask how to read a mask
        is_alike = all(info.settings.get(name) == wanted.settings.get(name) for name in ("data", "method", "revision"))
        return is_alike and not (folder / REPORT).exists()
    return info.command == "predict" and not info.photos  # only a dry run names no photo

"""A folder of results that `predict`, `evaluate` or `instances` fills bit by bit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from detecture.schemas.folders import RESULTS_MARKER, FolderInfo, claim_folder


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
    path = Path(folder).expanduser()
    with claim_folder(path, ResultsInfo(command=command, settings=dict(settings))):
        yield path

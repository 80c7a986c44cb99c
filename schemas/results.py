"""The marker of a folder that `predict`, `evaluate` or `instances` fills."""

from typing import Any

from .folders import RESULTS_MARKER, FolderInfo


class ResultsInfo(FolderInfo):
    MARKER = RESULTS_MARKER
    KIND = "folder of results"

    command: str
    settings: dict[str, Any]  # whatever shapes the results, as JSON values
    photos: dict[str, str] = {}  # which photo each id was given to; see `name_photos`

    def identity(self) -> dict[str, Any]:
        return {"command": self.command} | self.settings

"""The descriptions in a run or in a folder of predictions."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from detecture.miner.support.progress import say
from detecture.model.predicting.folder import ResultsInfo
from detecture.model.predicting.results import RECORD, ResultFiles
from detecture.schemas import DetectureError, Region, Run, RunInfo


class Said(NamedTuple):
    """One region's description."""

    scene: str
    annotator: str
    name: str  # empty for a text that has no parts, as is the position
    position: str
    text: str
    look: str  # the text less its position


def read_descriptions(folder: Path) -> list[Said]:
    if (folder / RunInfo.MARKER).is_file():
        scenes: Iterator[tuple[str, list[Region]]] = ((one.id, one.regions) for one in Run(folder).samples(False))
    elif (folder / ResultsInfo.MARKER).is_file():
        scenes = _predicted(folder)
    else:
        raise DetectureError(f"{folder} is not a folder that `mine`, `augment` or `predict` wrote.")
    said = [_said(id_, region) for id_, regions in scenes for region in regions if region.description]
    if not said:
        raise DetectureError(
            f"{folder} holds no descriptions. Run `annotate` on a run, or `predict` with an annotator."
        )
    return said


def _predicted(folder: Path) -> Iterator[tuple[str, list[Region]]]:
    for id_ in sorted(ResultsInfo.read(folder).photos):
        files = ResultFiles(folder, id_)
        if result := files.record():
            yield id_, result.regions
        elif files.path(RECORD).exists():
            say(f"{files.path(RECORD)} is damaged and left out. Run `predict` again to mend it.")


def _said(scene: str, region: Region) -> Said:
    text, position = region.description or "", region.position or ""
    return Said(scene, region.annotator or "", region.name or "", position, text, text.removesuffix(f", {position}"))

"""`areas.csv`: each asked texture's share of each photo in a folder of results."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from detecture.miner.support.progress import say
from detecture.miner.support.text import as_cell, printable
from detecture.schemas.files import write_file
from detecture.schemas.results import ResultsInfo

from .results import RECORD, ResultFiles

AREAS = "areas.csv"


def write_areas(folder: Path, textures: Sequence[str]) -> Path:
    """It is made from the stored results, so it has the photos of earlier calls too."""
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # some spreadsheets split unquoted text at a semicolon
    table.writerow(map(_as_text, ["photo", "id", *filter(None, textures), "dustbin"]))
    for id_, photo in sorted(ResultsInfo.read(folder).photos.items()):
        files = ResultFiles(folder, id_)
        if result := files.record():
            pixels, found = result.width * result.height, {region.label: region.area for region in result.regions}
            areas = [found.get(label, 0) for label, text in enumerate(textures, 1) if text]
            shares = [round(area / pixels, 6) for area in (*areas, pixels - sum(areas))]
            table.writerow([_as_text(Path(photo).name), _as_text(id_), *shares])
        elif files.path(RECORD).exists():
            say(f"{files.path(RECORD)} is damaged, so {AREAS} lacks it. Predict its photo again.")
    content = text.getvalue()
    write_file(folder / AREAS, content.encode("ascii" if content.isascii() else "utf-8-sig"))  # Excel needs the mark
    return folder / AREAS


def _as_text(cell: str) -> str:
    return as_cell(printable(cell).replace("\n", " "))

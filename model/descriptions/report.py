"""`detecture descriptions`: the variety of the descriptions in runs and folders of predictions, and their map."""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from detecture.model.networks.device import pick_device
from detecture.model.networks.sentences import embed_sentences
from detecture.model.predicting.folder import results_folder
from detecture.schemas import DetectureError
from detecture.schemas.files import write_together

from .landscape import dots_of, render_page
from .reading import read_descriptions
from .variety import Variety, measure_variety

MOST_FOLDERS = 8  # as many as there are colours that can be told apart
MOST_EMBEDDED = 2000  # of each folder's descriptions
PAGE, FIGURES = "index.html", "report.json"


@dataclass(frozen=True)
class DescriptionsReport:
    page: Path
    varieties: list[Variety]  # one for each folder


def report_descriptions(
    folders: str | Path | Iterable[str | Path], *, out: str | Path = "descriptions", device: str | None = None
) -> DescriptionsReport:
    """Measure the descriptions of each run or folder of predictions, and draw them all on one map."""
    given = [folders] if isinstance(folders, str | Path) else folders
    paths = list(dict.fromkeys(Path(folder).expanduser() for folder in given))
    if not 0 < len(paths) <= MOST_FOLDERS:
        raise DetectureError(f"Name from 1 to {MOST_FOLDERS} runs or folders of predictions, not {len(paths)}.")
    said, where = [read_descriptions(path) for path in paths], pick_device(device)
    with results_folder(out, "descriptions", {}) as folder:
        drawn = [some if len(some) <= MOST_EMBEDDED else random.Random(0).sample(some, MOST_EMBEDDED) for some in said]
        rows = embed_sentences([one.look for some in drawn for one in some], where)
        embeddings = np.split(rows, np.cumsum([len(some) for some in drawn[:-1]], dtype=int))
        varieties = list(map(measure_variety, _titles(paths), said, embeddings, strict=True))
        dots = dots_of(drawn, embeddings)
        figures = to_json({"varieties": varieties, "dots": [dot._asdict() for dot in dots]}, indent=2)
        write_together({folder / FIGURES: figures, folder / PAGE: render_page(varieties, dots)})
    return DescriptionsReport(folder / PAGE, varieties)


def _titles(paths: list[Path]) -> list[str]:
    """The folders' own names if they differ, so that a page that is passed on shows no more of a path than it must."""
    names = [path.resolve().name for path in paths]
    return names if len(set(names)) == len(names) else list(map(str, paths))

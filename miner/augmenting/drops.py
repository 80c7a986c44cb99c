"""Passing a run's drops on to the runs that were augmented from it, so that they hold wherever those are taken."""

import os
from contextlib import suppress
from pathlib import Path

from detecture.schemas import DetectureError, Run
from detecture.schemas.files import sole_writer
from detecture.schemas.folders import RUN_MARKER


def pass_on(run: str | Path | Run) -> None:
    """To those that lie beside it. One that is busy or lies elsewhere looks at its source whenever it is read."""
    source = (run.path if isinstance(run, Run) else Path(run)).expanduser().resolve()
    for marker in source.parent.glob(f"*/{RUN_MARKER}"):
        with suppress(DetectureError, OSError):
            variants = Run(marker.parent)
            if (found := variants.source_run()) and found.path == source:
                with sole_writer(variants.path):
                    variants.update(withheld=sorted(variants.withheld_variants()))


def relative_place(source: Path, augmented: Path) -> str | None:
    """None on Windows if the two lie on different drives."""
    with suppress(ValueError):
        return Path(os.path.relpath(source.resolve(), augmented.resolve())).as_posix()
    return None

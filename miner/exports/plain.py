"""`export`: runs as plain files, in one of the layouts that other tools read."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from detecture.schemas import DetectureError
from detecture.schemas.files import write_file
from detecture.schemas.staging import staged_folder

from .layouts import REGION_LAYOUTS, write_regions, write_semantic
from .leaks import Policy
from .plan import open_runs, plan_export
from .report import EXPORTS, ExportReport, report_of
from .terms import TERMS_FILE, editable, own_terms, terms_text

FORMATS = (*REGION_LAYOUTS, "semantic")


def export(
    runs: str | Path | Sequence[str | Path],
    format: str,
    *,
    out: str | Path | None = None,
    images: bool = True,
    skip_pending: bool = False,
    exclude_tags: Collection[str] = (),
    val_share: float | None = None,
    min_score: float | None = None,
    duplicates: Policy = "error",
) -> ExportReport:
    """Write a run, or a list of runs, as `coco`, `masks`, `metadata-json` or `semantic`.

    The samples, splits and classes are those that `export_hf` gives with the same options.
    """
    if format not in FORMATS:
        raise DetectureError(f"There is no format called {format}. Choose one of {', '.join(FORMATS)}.")
    if not (opened := open_runs([runs] if isinstance(runs, str | os.PathLike) else runs)):
        raise DetectureError("Name at least one run to export.")
    needs = {"need_descriptions": format == "metadata-json", "need_classes": format == "semantic"}
    plan = plan_export(opened, skip_pending, exclude_tags, val_share, min_score, duplicates, **needs)
    name = opened[0].path.resolve().name if len(opened) == 1 else plan.title
    folder = Path(out).expanduser() if out else EXPORTS / f"{name}-{format}"
    with staged_folder(folder, format, TERMS_FILE, editable(TERMS_FILE)) as staging:
        if format == "semantic":
            write_semantic(staging, plan, images)
        else:
            for split in plan.splits:
                alone = len(plan.splits) == 1 and val_share is None
                write_regions(staging if alone else staging / split, format, plan, split, images)
        plan.classes.write(staging)
        own = own_terms(folder / TERMS_FILE)
        write_file(staging / TERMS_FILE, terms_text(plan, own))
    return report_of(plan, folder / TERMS_FILE, format, images, own)

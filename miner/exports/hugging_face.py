"""`export-hf`: runs as a folder that `datasets.load_dataset` opens."""

import hashlib
from collections.abc import Collection, Iterator
from importlib.metadata import version
from itertools import count
from pathlib import Path

from detecture.schemas import DetectureError, Run, RunInfo, tables
from detecture.schemas.base import digest_of
from detecture.schemas.export import DATA, EXPORT_INFO, ExportInfo, export_schema
from detecture.schemas.files import write_file
from detecture.schemas.folders import RUN_MARKER
from detecture.schemas.parquet import Row, picture_writer
from detecture.schemas.run import RUNS
from detecture.schemas.staging import staged_folder

from .card import card_for
from .leaks import Policy
from .plan import Entry, open_runs, plan_export
from .report import EXPORTS, ExportReport, report_of
from .terms import CARD, editable, own_terms, require_publishable, require_stated_terms

SHARD_BYTES = 500_000_000


def export_hf(
    *runs: str | Path,
    out: str | Path | None = None,
    images: bool = True,
    skip_pending: bool = False,
    exclude_tags: Collection[str] = (),
    val_share: float | None = None,
    min_score: float | None = None,
    duplicates: Policy = "error",
    push: str | None = None,
    public: bool = False,
) -> ExportReport:
    """Export runs as one dataset. With no runs, take those in `runs/` if they belong together.

    Each mined split stays a split, unless `val_share` of the scenes are to be `val` and the others `train`.
    `push` names a dataset repo on the Hub to upload to. It is private, unless `public`.
    """
    if public and not push:
        raise DetectureError("--public goes with --push.")
    opened = open_runs(runs) or _runs_at_hand()
    if push:
        from . import hub

        hub.require_allowed(push, public)
    plan = plan_export(opened, skip_pending, exclude_tags, val_share, min_score, duplicates)
    if public:
        require_publishable(plan, images)
    folder = Path(out).expanduser() if out else EXPORTS / plan.title
    with staged_folder(folder, "export-hf", EXPORT_INFO, editable(CARD)) as staging:
        for split in plan.splits:
            _write_split(staging / DATA, split, map(_row, plan.entries(split)), images)
        shards = sorted((staging / DATA).iterdir())
        info = ExportInfo(
            tool_version=version("detecture"),
            images=images,
            splits=plan.sizes,
            val_share=val_share,
            min_score=min_score,
            classes=plan.classes.table,
            files=[shard.name for shard in shards],
            runs=[_shareable(opened[place].info) for place in plan.used],
        )
        info.write(staging)
        plan.classes.write(staging)
        checksum = digest_of(*map(_file_digest, shards))[:16]
        own = own_terms(folder / CARD)
        write_file(staging / CARD, card_for(plan, info, push or folder.resolve().name, checksum, own))
    if public and images:
        require_stated_terms(plan, folder / CARD)
    url = hub.upload(folder, push, public) if push else None
    return report_of(plan, folder / CARD, "hf", images, own, url)


def _runs_at_hand() -> list[Run]:
    runs = [run for run in (Run(path.parent) for path in sorted(RUNS.glob(f"*/{RUN_MARKER}"))) if not run.score_only]
    runs = [run for run in runs if run.info.source != "demo"] or runs
    if not runs:
        raise DetectureError(f"There is no run with samples in {RUNS}/. Mine one first, or name the runs to export.")
    alike = all(_origin(run.info) == _origin(runs[0].info) for run in runs)
    if not alike or len({run.info.split for run in runs}) < len(runs):
        listing = "".join(
            f"\n  {run.path}  ({run.info.source}{', augmented' if run.info.augmentation else ''}, {run.info.split}, "
            f"recipe {run.info.recipe['name']}, threshold {run.info.recipe['accept']['threshold']:g})"
            for run in runs
        )
        raise DetectureError(f"The runs in {RUNS}/ do not make one dataset. Name the ones to export:{listing}")
    return runs


def _origin(info: RunInfo) -> object:
    return info.source, info.recipe, info.augmentation


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _shareable(info: RunInfo) -> RunInfo:
    """Less whatever may name a folder on the user's machine."""
    settings = {name: info.settings.get(name) for name in ("limit", "classes")}
    return info.replace(root=None, annotator_model=None, settings=settings)


def _row(entry: Entry) -> Row:
    return tables.sample_to_row(entry.sample) | entry.origin | {"regions": entry.regions}


def _write_split(folder: Path, split: str, rows: Iterator[Row], images: bool) -> None:
    for number in count():
        with picture_writer(folder / f"{split}-{number:05d}.parquet", export_schema(images)) as writer:
            for row in rows:
                writer.add(row)
                if writer.bytes_added >= SHARD_BYTES:
                    break
            else:
                return

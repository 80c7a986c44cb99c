"""`export-hf`: runs as a folder that `datasets.load_dataset` opens."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from importlib.metadata import version
from itertools import count
from pathlib import Path

from detecture.data_cards import TERMS
from detecture.miner.runs.selection import Selection, select
from detecture.miner.support.progress import progress
from detecture.schemas import DetectureError, Run, RunInfo, tables
from detecture.schemas.base import digest_of
from detecture.schemas.export import DATA, ExportInfo, export_schema, split_name
from detecture.schemas.files import write_file
from detecture.schemas.folders import RUN_MARKER
from detecture.schemas.parquet import Row, picture_writer
from detecture.schemas.run import RUNS
from detecture.schemas.staging import staged_folder

from .card import card_for
from .leaks import Policy, without_leaks
from .report import EXPORTS, ExportReport, left_out_of

SHARD_BYTES = 500_000_000


def export_hf(
    *runs: str | Path,
    out: str | Path | None = None,
    images: bool = True,
    skip_pending: bool = False,
    exclude_tags: Collection[str] = (),
    duplicates: Policy = "error",
    push: str | None = None,
    public: bool = False,
) -> ExportReport:
    """Export runs, one split for each mined split. With no runs, take those in `runs/` if they belong together.

    `push` names a dataset repo on the Hub to upload to. It is private, unless `public`.
    """
    if public and not push:
        raise DetectureError("--public goes with --push.")
    opened = [Run(path) for path in {Path(run).resolve(): run for run in runs}.values()] or _runs_at_hand()
    if push:
        from . import hub

        hub.require_allowed(push, public)
    selections = without_leaks([select(run, skip_pending, exclude_tags) for run in opened], duplicates)
    left_out = left_out_of(selections)
    by_split = _by_split([selection for selection in selections if selection.ids])
    sizes = {split: sum(len(one.ids) for one in parts) for split, parts in by_split.items()}
    infos = [_shareable(one.run.info) for parts in by_split.values() for one in parts]
    info = ExportInfo(tool_version=version("detecture"), images=images, splits=sizes, runs=infos)

    title = _title(infos)
    folder = Path(out).expanduser() if out else EXPORTS / title
    with staged_folder(folder, "export-hf") as staging, progress("Exporting", sum(sizes.values())) as advance:
        for split, parts in by_split.items():
            _write_split(staging / DATA, split, _rows(parts, advance), images)
        info.write(staging)
        checksum = digest_of(*map(_file_digest, sorted((staging / DATA).iterdir())))[:16]
        address = push or folder.resolve().name
        write_file(staging / "README.md", card_for(title, address, info, by_split, left_out, checksum))
    url = hub.upload(folder, push, public, list(sizes)) if push else None
    terms = [TERMS[key].terms for key in dict.fromkeys(one.terms for one in infos)]
    return ExportReport(folder, "hf", sizes, left_out, images, terms, url)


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


def _title(infos: Sequence[RunInfo]) -> str:
    sources = sorted({info.source for info in infos})
    return "TextureADE" if sources == ["ade20k"] else f"texture-{'-'.join(sources)}"


def _shareable(info: RunInfo) -> RunInfo:
    """Less whatever may name a folder on the user's machine."""
    settings = {name: info.settings.get(name) for name in ("limit", "classes")}
    return info.replace(root=None, annotator_model=None, settings=settings)


def _by_split(selections: Sequence[Selection]) -> dict[str, list[Selection]]:
    by_split = defaultdict(list)
    for selection in selections:
        by_split[split_name(selection.run.info.split)].append(selection)
    for split, parts in by_split.items():
        id_, times = Counter(id_ for part in parts for id_ in sorted(part.ids)).most_common(1)[0]
        if times > 1:
            holders = " and ".join(str(part.run.path) for part in parts if id_ in part.ids)
            raise DetectureError(f"{holders} both put {id_} in the split {split}. Export one of them.")
    return dict(sorted(by_split.items()))


def _rows(selections: Sequence[Selection], advance: Callable[[int], None]) -> Iterator[Row]:
    for selection in selections:
        for sample in selection.samples():
            yield tables.sample_to_row(sample) | {"labelled_by": selection.run.info.labelled_by}
            advance(1)


def _write_split(folder: Path, split: str, rows: Iterator[Row], images: bool) -> None:
    for number in count():
        with picture_writer(folder / f"{split}-{number:05d}.parquet", export_schema(images)) as writer:
            for row in rows:
                writer.add(row)
                if writer.bytes_added >= SHARD_BYTES:
                    break
            else:
                return

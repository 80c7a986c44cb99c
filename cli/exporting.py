"""The commands that export runs."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from . import options as o
from .shell import Json, show

if TYPE_CHECKING:
    from detecture.miner.exports.report import ExportReport

Out = Annotated[Path | None, typer.Option(help="The folder to write. [default: one in exports/]")]
Images = Annotated[bool, typer.Option("--images/--no-images", help="Include the photos. ADE20K's terms restrict them.")]
ValShare = Annotated[
    float | None,
    typer.Option(
        help="Split anew into train and val, with this share of the scenes in val. [default: the mined splits]"
    ),
]
Duplicates = Annotated[
    Literal["error", "drop", "keep"],
    typer.Option(help="For a photo in two splits: stop, drop it from training, or keep it if only nearly alike."),
]


def export_hf(
    runs: Annotated[list[Path] | None, typer.Argument(metavar="[RUN]...", help="[default: those in runs/]")] = None,
    out: Out = None,
    images: Images = True,
    skip_pending: o.SkipPending = False,
    exclude_tag: o.ExcludeTag = None,
    val_share: ValShare = None,
    min_score: o.MinScore = None,
    duplicates: Duplicates = "error",
    push: Annotated[str | None, typer.Option(metavar="REPO", help="Upload to this Hub repo, privately.")] = None,
    public: Annotated[bool, typer.Option("--public", help="Let REPO be public, and make a new one so.")] = False,
    as_json: Json = False,
) -> None:
    """Export runs as a Hugging Face dataset, with its card."""
    from detecture import miner

    report = miner.export_hf(
        *runs or (),
        out=out,
        images=images,
        skip_pending=skip_pending,
        exclude_tags=exclude_tag or (),
        val_share=val_share,
        min_score=min_score,
        duplicates=duplicates,
        push=push,
        public=public,
    )
    show(report, as_json, export_summary)


def export(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders that `mine` or `augment` wrote.")],
    format: Annotated[Literal["coco", "masks", "metadata-json", "semantic"], typer.Option(help="The layout to write.")],
    out: Out = None,
    images: Images = True,
    skip_pending: o.SkipPending = False,
    exclude_tag: o.ExcludeTag = None,
    val_share: ValShare = None,
    min_score: o.MinScore = None,
    duplicates: Duplicates = "error",
    as_json: Json = False,
) -> None:
    """Export runs as COCO JSON, region masks, the authors' metadata.json or class masks."""
    from detecture import miner

    report = miner.export(
        runs,
        format,
        out=out,
        images=images,
        skip_pending=skip_pending,
        exclude_tags=exclude_tag or (),
        val_share=val_share,
        min_score=min_score,
        duplicates=duplicates,
    )
    show(report, as_json, export_summary)


def export_summary(report: ExportReport) -> str:
    from detecture.miner.support.text import program

    lines = [f"{report.out}: {'with' if report.images else 'without'} photos", ""]
    lines += [f"  {split:<10}{size:>9,}" for split, size in report.splits.items()]
    lines += [f"  left out  {count:>9,} {cause}" for cause, count in report.left_out.items()]
    lines += (
        [f"  classes   {len(report.classes):>9,}, listed in {report.out / 'classes.json'}"] if report.classes else []
    )
    paragraphs = [*report.notes, *(f"Terms: {terms}" for terms in report.terms)]
    lines += [f"\n{textwrap.fill(one, 100, break_on_hyphens=False, break_long_words=False)}" for one in paragraphs]
    lines += ["", f"Uploaded to {report.url}"] if report.url else []
    if report.format == "hf":
        lines += ["", f"Its card is {report.out / 'README.md'}. To load it in Python:"]
        lines += [f"  datasets.load_dataset({str(report.out)!r})"]
        if report.images:
            lines += ["To train on it:", f"  {shlex.join([program('detecture'), 'train', str(report.out)])}"]
    return "\n".join(lines)

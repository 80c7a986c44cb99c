"""The commands that export runs."""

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


def export_hf(
    runs: Annotated[list[Path] | None, typer.Argument(metavar="[RUN]...", help="[default: those in runs/]")] = None,
    out: Out = None,
    images: Images = True,
    skip_pending: o.SkipPending = False,
    exclude_tag: o.ExcludeTag = None,
    duplicates: Annotated[
        Literal["error", "drop", "keep"],
        typer.Option(help="For a photo in two splits: stop, drop it from training, or keep it if only nearly alike."),
    ] = "error",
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
        duplicates=duplicates,
        push=push,
        public=public,
    )
    show(report, as_json, export_summary)


def export(
    run: o.RunFolder,
    format: Annotated[Literal["coco", "masks", "metadata-json"], typer.Option(help="The layout to write.")],
    out: Out = None,
    images: Images = True,
    skip_pending: o.SkipPending = False,
    exclude_tag: o.ExcludeTag = None,
    as_json: Json = False,
) -> None:
    """Export a run as COCO JSON, PNG masks or the authors' metadata.json."""
    from detecture import miner

    report = miner.export(
        run, format, out=out, images=images, skip_pending=skip_pending, exclude_tags=exclude_tag or ()
    )
    show(report, as_json, export_summary)


def export_summary(report: "ExportReport") -> str:
    lines = [f"{report.out}: {'with' if report.images else 'without'} photos", ""]
    lines += [f"  {split:<10}{size:>9,}" for split, size in report.splits.items()]
    lines += [f"  left out  {count:>9,} {cause}" for cause, count in report.left_out.items()]
    lines += [line for terms in report.terms for line in ("", textwrap.fill(f"Terms: {terms}", 100))]
    lines += ["", f"Uploaded to {report.url}"] if report.url else []
    if report.format == "hf":
        lines += ["", f"Its card is {report.out / 'README.md'}. To load it in Python:"]
        lines += [f"  datasets.load_dataset({str(report.out)!r})"]
    return "\n".join(lines)

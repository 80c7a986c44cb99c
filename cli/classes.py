"""`classes`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import options as o
from .shell import Json, show

if TYPE_CHECKING:
    from detecture.miner.classes.drafting import DraftReport


def classes(
    source: Annotated[str, typer.Argument(help="A source with masks, as for `mine`.")] = "folder",
    root: Annotated[Path | None, typer.Option(help="Where the corpus is.")] = None,
    split: Annotated[str | None, typer.Option(help="The split to read, such as train or val.")] = None,
    out: Annotated[Path, typer.Option(help="The table to write. It must not exist yet.")] = Path("classes.csv"),
    classes: Annotated[Path | None, typer.Option(help="A table or a tool's class list to start from.")] = None,
    images: o.Images = None,
    masks: o.Masks = None,
    void: o.Void = None,
    annotations: o.Annotations = None,
    photo_column: o.PhotoColumn = None,
    mask_column: o.MaskColumn = None,
    limit: Annotated[int | None, typer.Option(help="Read only the first N masks.")] = None,
    as_json: Json = False,
) -> None:
    """Draft a corpus's table of classes, to edit and pass to `mine --classes`."""
    from detecture import miner

    options: dict[str, Any] = {
        "root": root,
        "split": split,
        "images": images,
        "masks": masks,
        "void": void or None,
        "annotations": annotations or None,
        "photo_column": photo_column,
        "mask_column": mask_column,
    }
    report = miner.draft_classes(source, out=out, limit=limit, classes=classes, **options)
    words = [
        word
        for name, given in (options | {"classes": report.out}).items()
        for value in (given if isinstance(given, list) else [] if given is None else [given])
        for word in (f"--{name.replace('_', '-')}", str(value))
    ]
    show(report, as_json, lambda report: _summary(report, ["mine", source, *words]))


def _summary(report: DraftReport, next_command: list[str]) -> str:
    from detecture.miner.support.text import command, counted

    lines = [f"{report.out}: the classes of {counted(report.masks, 'mask')}", ""]
    lines += [f"  {kind:<10}{count:>7,}" for kind, count in report.kinds.items() if count]
    if report.unreadable:
        lines += ["", f"Left out: {counted(report.unreadable, 'image')} (first: {report.example})."]
    if report.unknown:
        names = ", ".join(report.unknown[:30]) + (", …" if len(report.unknown) > 30 else "")
        lines += ["", textwrap.fill(f"Fill in the kind (texture, object, ambiguous or void) of: {names}", 100)]
    return "\n".join([*lines, "", f"Check the kinds, then: {command(*next_command)}"])

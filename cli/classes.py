"""`classes`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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

    report = miner.draft_classes(
        source,
        out=out,
        limit=limit,
        root=root,
        split=split,
        classes=classes,
        images=images,
        masks=masks,
        void=void or None,
        annotations=annotations or None,
        photo_column=photo_column,
        mask_column=mask_column,
    )
    show(report, as_json, _summary)


def _summary(report: "DraftReport") -> str:
    from detecture.miner.support.text import counted

    lines = [f"{report.out}: the classes of {counted(report.masks, 'mask')}", ""]
    lines += [f"  {kind:<10}{count:>7,}" for kind, count in report.kinds.items() if count]
    if report.unreadable:
        lines += ["", f"Left out: {counted(report.unreadable, 'image')} (first: {report.example})."]
    if report.unknown:
        names = ", ".join(report.unknown[:30]) + (", …" if len(report.unknown) > 30 else "")
        lines += ["", textwrap.fill(f"Fill in the kind (texture, object, ambiguous or void) of: {names}", 100)]
    return "\n".join([*lines, "", f"Check the kinds, then mine with the same options and --classes {report.out}"])

"""`detecture descriptions`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options as o
from .shell import Json, show

if TYPE_CHECKING:
    from detecture.model.descriptions.report import DescriptionsReport


def descriptions(
    folders: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Runs, or folders that `predict` wrote.")],
    out: Annotated[Path, typer.Option(help="The folder for the page and its figures.")] = Path("descriptions"),
    device: o.Device = None,
    as_json: Json = False,
) -> None:
    """Report how varied descriptions are, and draw a map of them."""
    from detecture import model

    show(model.report_descriptions(folders, out=out, device=device), as_json, _summary)


def _summary(report: DescriptionsReport) -> str:
    from detecture.miner.support.text import counted

    lines = []
    for one in report.varieties:
        commonest = ", ".join(f"{word} {share:.0%}" for word, share in list(one.commonest_words.items())[:5])
        lines += [
            f"{one.folder}: {counted(one.descriptions, 'description')} of {counted(one.scenes, 'scene')}, "
            f"by {', '.join(one.annotators)}",
            f"  distinct: {counted(one.distinct, 'description')}, {counted(one.names, 'name')}, "
            f"{counted(one.words, 'word')}",
            f"  spread {one.spread:.2f}, effective count {one.effective:.1f}, {one.mean_words:.1f} words each",
            f"  scenes that repeat a position: {one.repeating_positions:,}",
            f"  commonest words: {commonest}",
        ]
    return "\n".join([*lines, f"Map: {report.page}"])

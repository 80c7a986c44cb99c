"""The command that writes a run's review page, and applies the decisions made on it."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from . import options as o
from .shell import Json, fail, show

if TYPE_CHECKING:
    from detecture.miner.reviewing.decisions import ApplyReport
    from detecture.miner.reviewing.page import ReviewReport


def review(
    run: o.RunFolder,
    no_open: Annotated[bool, typer.Option("--no-open", help="Write the page without opening a browser.")] = False,
    apply: Annotated[
        Path | None, typer.Option(metavar="FILE|RUN", help="Apply decisions that the page saved, or another run's.")
    ] = None,
    conflicts: Annotated[
        Literal["error", "skip", "overwrite"],
        typer.Option(help="If a decision does not fit the run: stop, apply the rest, or also win each conflict."),
    ] = "error",
    as_json: Json = False,
) -> None:
    """Browse a run on an offline page, where you can drop and accept samples and edit their regions."""
    from detecture import miner

    if apply:
        show(miner.apply_decisions(run, apply, conflicts=conflicts), as_json, _apply_summary)
        return
    if conflicts != "error":
        fail("--conflicts needs --apply FILE.")
    report = miner.review(run)
    show(report, as_json, _review_summary)
    if not no_open and not as_json and _at_a_desktop():
        import webbrowser

        webbrowser.open(report.page.resolve().as_uri())


def _at_a_desktop() -> bool:
    """With no display, `webbrowser` would hand the terminal to a text browser."""
    has_display = sys.platform in ("darwin", "win32") or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(sys.stdout.isatty() and has_display and "SSH_CONNECTION" not in os.environ)


def _review_summary(report: ReviewReport) -> str:
    lines = [
        f"Wrote {report.page}",
        "",
        f"  images       {report.images:>9,}",
        f"  samples      {report.samples:>9,}",
        f"  near misses  {report.near_misses:>9,}",
    ]
    if report.samples or report.near_misses:
        lines += ["", "Open it in a browser. When you save your decisions, it shows the command that applies them."]
    return "\n".join(lines)


def _apply_summary(report: ApplyReport) -> str:
    from .summaries import command

    counts = {
        "samples dropped": report.dropped,
        "samples restored": report.restored,
        "near misses accepted": report.accepted,
        "no longer accepted": report.unaccepted,
        "samples regrouped": report.regrouped,
        "descriptions edited": report.edited,
        "edits taken back": report.reverted,
        "already applied": report.unchanged,
    }
    lines = [f"  {name:<20}{count:>7,}" for name, count in counts.items() if count]
    lines += [f"  {'skipped':<20}{len(ids):>7,} {cause} (first: {ids[0]})" for cause, ids in report.skipped.items()]
    if not lines:
        return "There are no decisions to apply."
    if report.waiting:
        lines += [f"  {'not samples now':<20}{report.waiting:>7,} whose decisions hold once they are"]
    for title, overlaps in (("Merged with another reviewer's:", report.merged), ("In conflict:", report.conflicts)):
        lines += ["", title, *map(str, overlaps)] if overlaps else []
    if report.pending:
        lines += ["", "Next, describe the near misses that were accepted:", command("annotate", report.run)]
    return "\n".join([f"{report.run}:", "", *lines])

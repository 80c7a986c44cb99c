"""`review --apply`: merge the decisions of a saved file, or of another run, into a run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from detecture.miner.augmenting.drops import pass_on
from detecture.miner.stages.describing import annotate
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError, Run
from detecture.schemas.files import sole_writer

from .applying import CONFLICTING, Applying, Overlap
from .changes import read_changes
from .other_run import changes_from
from .page import page_of, review

Conflicts = Literal["error", "skip", "overwrite"]


@dataclass(frozen=True)
class ApplyReport:
    run: Path
    skipped: dict[str, list[str]]  # ids, by cause
    dropped: int = 0  # samples
    restored: int = 0
    accepted: int = 0  # near misses
    unaccepted: int = 0
    regrouped: int = 0  # samples whose regions were dropped, joined or given back
    edited: int = 0  # descriptions
    reverted: int = 0
    unchanged: int = 0  # decisions that the run had already
    waiting: int = 0  # images that were decided on and are no samples at this threshold
    pending: int = 0  # accepted near misses that lack descriptions
    merged: list[Overlap] = field(default_factory=list)  # where two reviewers changed different fields
    conflicts: list[Overlap] = field(default_factory=list)  # skipped or overwritten, as was asked


def apply_decisions(run: str | Path, file: str | Path, *, conflicts: Conflicts = "error") -> ApplyReport:
    """Apply a file that the review page saved, or the decisions of another run, and bring the page up to date.

    By default nothing is applied if a decision would overwrite one that its reviewer had not seen, or if a file names
    a sample that is gone or has changed. `skip` applies what fits; `overwrite` does too, and wins each conflict.
    """
    if conflicts not in get_args(Conflicts):
        raise DetectureError(f"--conflicts must be one of {', '.join(get_args(Conflicts))}.")
    path, folder, overwrite = Path(file).expanduser(), Run(run).path, conflicts == "overwrite"
    with sole_writer(folder):
        opened, hint = Run(folder), ""
        unshared: dict[str, set[str]] = {}
        if path.is_dir():
            changes, unshared = changes_from(Run(path), opened)
            done = Applying(opened, changes, overwrite, trusts_ids=True)
        else:
            saved = read_changes(path)
            done = Applying(opened, saved.changes(), overwrite, trusts_ids=saved.may_be_from(opened))
            if done.skipped.keys() - {CONFLICTING}:
                hint = f" If {saved.run}, where it was saved, is a run with other settings, apply it there first, "
                hint += "and then give that run's folder to --apply."
        if done.skipped and conflicts == "error":
            raise DetectureError(f"Nothing was applied: {path} {_misfits(done, hint)}")
        if done.problems:
            raise DetectureError(
                f"Nothing was applied: in {path}, {done.problems[0]}. Correct it there or on the review page."
            )
        opened.decisions.append(done.rows())
    pass_on(opened)
    pending = _describe_accepted(opened)
    if page_of(opened).exists():
        review(run)
    skipped = {cause: sorted(ids) for cause, ids in (unshared | done.skipped).items()}
    found = {"waiting": len(done.waiting()), "pending": pending, **done.counts}
    return ApplyReport(folder, skipped, merged=done.merged, conflicts=done.conflicts, **found)


def _describe_accepted(run: Run) -> int:
    """At once where that is free and offline. Returns how many accepted near misses still lack descriptions."""
    accepted = {id_ for id_, decision in run.decisions.read().items() if decision.accepted}

    def pending() -> int:
        return sum(one.id in accepted and not one.described for one in Run(run.path).samples(pictures=False))

    if not accepted or run.info.annotator == "none":
        return 0
    if run.info.annotator == "measured" and pending():
        annotate(run.path)
    return pending()


def _misfits(done: Applying, hint: str) -> str:
    causes = [f"{counted(len(ids), 'sample')} {cause} (such as {min(ids)})" for cause, ids in done.skipped.items()]
    mend = "Pass --conflicts skip to apply the rest"
    if CONFLICTING in done.skipped:
        mend += " and keep the run's side of each conflict, or --conflicts overwrite to take the incoming side"
    return "\n\n".join([f"names {' and '.join(causes)}.{hint}", *map(str, done.conflicts), f"{mend}."])

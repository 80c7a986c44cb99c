"""`review --apply`: merge a saved file of decisions into its run."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, get_args

from detecture.miner.annotators.base import BadAnswer, check_descriptions, tidy
from detecture.miner.support.text import counted
from detecture.schemas import Decision, Description, DetectureError, Run, Sample
from detecture.schemas.decisions import Edit
from detecture.schemas.files import sole_writer
from detecture.schemas.run import join

from .changes import Drop, Rewording, Times, read_changes, read_times, run_key, write_times
from .page import page_of, review

Conflicts = Literal["error", "skip", "overwrite"]
GONE, CHANGED, OUTDATED = "not in the run", "changed since it was reviewed", "decided again since"


@dataclass(frozen=True)
class ApplyReport:
    run: Path
    skipped: dict[str, list[str]]  # ids, by cause
    dropped: int = 0  # samples
    restored: int = 0
    edited: int = 0  # descriptions
    reverted: int = 0
    unchanged: int = 0  # decisions that the run had already


def apply_decisions(run: str | Path, file: str | Path, *, conflicts: Conflicts = "error") -> ApplyReport:
    """Apply a file that the review page saved, and bring the page up to date.

    By default nothing is applied if the file is for another run, names a sample that is gone or has changed, or
    would undo a newer decision. `skip` applies what fits; `overwrite` does too, and also undoes newer decisions.
    """
    if conflicts not in get_args(Conflicts):
        raise DetectureError(f"--conflicts must be one of {', '.join(get_args(Conflicts))}.")
    path, opened = Path(file).expanduser(), Run(run)
    saved = read_changes(path)
    if saved.run_key != run_key(opened) and conflicts == "error":
        raise DetectureError(
            f"{path} was saved from a run with other settings than {run} (it was called {saved.run}). "
            "Name that run, or pass --conflicts skip to apply it to the samples that the two share."
        )
    changes: list[Drop | Rewording] = [*saved.drops, *saved.edits]
    with sole_writer(opened.path):
        merge = _Merge(opened, {change.id for change in changes}, overwrite=conflicts == "overwrite")
        for change in sorted(changes, key=lambda change: change.at):
            merge.take(change)
        if merge.skipped and conflicts == "error":
            raise DetectureError(f"Nothing was applied: {path} {_conflict(merge.skipped)}")
        if problem := merge.invalid_edit():
            raise DetectureError(f"Nothing was applied: in {path}, {problem}. Correct it there or on the review page.")
        opened.decisions.append(list(merge.decided.values()))
        write_times(opened, merge.times)  # last: after a kill, the same file applies again without a conflict
    if page_of(opened).exists():
        review(run)
    return ApplyReport(opened.path, {cause: sorted(ids) for cause, ids in merge.skipped.items()}, **merge.counts)


class _Merge:
    """The run's decisions, in memory. A sample's drop and each of its regions are decided on their own."""

    def __init__(self, run: Run, ids: set[str], overwrite: bool) -> None:
        annotations, mined = run.annotations.read(), run.mined_samples(pictures=False)
        self.samples = {sample.id: join(sample, annotations.get(sample.id)) for sample in mined if sample.id in ids}
        self.earlier, self.overwrite = run.decisions.read(), overwrite
        self.times: Times = read_times(run)
        self.decided: dict[str, Decision] = {}
        self.reworded: set[tuple[str, int]] = set()
        self.skipped: dict[str, set[str]] = {}
        self.counts = Counter[str]()

    def take(self, change: Drop | Rewording) -> None:
        sample = self.samples.get(change.id)
        if not sample or sample.digest != change.digest:
            self.skipped.setdefault(CHANGED if sample else GONE, set()).add(change.id)
            return
        before = self._decision(sample)
        after, outcome = _changed(before, change)
        at, last = change.at, self.times.get(change.id, {}).get(change.label)
        if after != before and last and at <= last:
            if not self.overwrite:
                self.skipped.setdefault(OUTDATED, set()).add(change.id)
                return
            at = datetime.now(UTC)  # overruling is itself the newest decision
        self.times.setdefault(change.id, {})[change.label] = max(at, last or at)
        self.counts["unchanged" if after == before else outcome] += 1
        if after != before:
            self.decided[change.id] = after
            if isinstance(change, Rewording):
                self.reworded.add((change.id, change.label))

    def invalid_edit(self) -> str | None:
        for id_, label in sorted(self.reworded):
            if problem := _problem(join(self.samples[id_], None, decision=self.decided[id_]), label):
                return f"{id_}: {problem}"
        return None

    def _decision(self, sample: Sample) -> Decision:
        had = self.decided.get(sample.id) or self.earlier.get(sample.id)
        if had and had.digest == sample.digest:
            return had
        return Decision(id=sample.id, digest=sample.digest, dropped=bool(had and had.dropped))


def _changed(decision: Decision, change: Drop | Rewording) -> tuple[Decision, str]:
    if isinstance(change, Drop):
        return decision.replace(dropped=change.dropped), "dropped" if change.dropped else "restored"
    edits = [edit for edit in decision.edits if edit.label != change.label]
    if change.description:
        edits.append(Edit(label=change.label, **tidy(change.description).model_dump()))
    edits.sort(key=lambda edit: edit.label)
    return decision.replace(edits=edits), "edited" if change.description else "reverted"


def _problem(sample: Sample, label: int) -> str | None:
    """An edit is held to the same rules as an annotator's answer."""
    region = next((region for region in sample.regions if region.label == label), None)
    if not region:
        return f"there is no region {label}"
    if not region.description:
        return None
    try:
        check_descriptions([Description(**region.model_dump())], 1)
    except BadAnswer as bad:
        return str(bad).replace("region 1", f"region {label}")
    for other in sample.regions:
        if other is not region and (other.description or "").casefold() == region.description.casefold():
            return f"regions {other.label} and {label} have the same description"
    return None


def _conflict(skipped: dict[str, set[str]]) -> str:
    causes = [f"{counted(len(ids), 'sample')} {cause} (such as {min(ids)})" for cause, ids in skipped.items()]
    overwrite = ", or --conflicts overwrite to undo the newer decisions" if OUTDATED in skipped else ""
    return f"names {' and '.join(causes)}. Pass --conflicts skip to apply the rest{overwrite}."

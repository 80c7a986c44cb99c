"""A run's decisions in memory, while changes are merged into them one by one."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta

from detecture.schemas import Decision, Run

from . import history
from .history import ACCEPTED, DROPPED, REGIONS, Value
from .images import reviewables
from .merging import Change, merge
from .other_run import GONE
from .rules import problem_with, twins

CHANGED, CONFLICTING = "changed since it was reviewed", "decided again since"
_OUTCOMES = {DROPPED: ("restored", "dropped"), ACCEPTED: ("unaccepted", "accepted"), REGIONS: ("regrouped",) * 2}


@dataclass(frozen=True)
class Overlap:
    """Two reviewers' decisions on one thing, in words."""

    id: str
    about: str  # such as "region 2"
    in_run: str
    incoming: str
    now: str | None = None  # what the run has in the end, if that is not `in_run`

    def __str__(self) -> str:
        lines = [f"{self.id}, {self.about}", f"  in the run  {self.in_run}", f"  incoming    {self.incoming}"]
        return "\n".join(lines + ([f"  now         {self.now}"] if self.now else []))


class Applying:
    """With `trusts_ids`, a change is kept for an image of which the run has nothing but its id and its score."""

    def __init__(self, run: Run, changes: list[Change], overwrite: bool, trusts_ids: bool) -> None:
        self.images, self.stored = reviewables(run, {change.id for change in changes}), history.read_decisions(run)
        self.overwrite, self.trusts_ids = overwrite, trusts_ids
        self.decided: dict[str, Decision] = {}
        self.skipped: dict[str, set[str]] = defaultdict(set)
        self.merged: list[Overlap] = []
        self.conflicts: list[Overlap] = []
        self.problems: list[str] = []
        self.counts = Counter[str]()
        latest = {(one.id, one.digest, one.subject): one for one in sorted(changes, key=lambda one: one.at)}
        for change in latest.values():
            if decision := self._decision_for(change):
                self._take(change, decision)
        for row in self.rows():
            had = self.stored.get(row.id) or Decision(id=row.id, digest=row.digest)
            is_reworded = (row.edits, row.regions) != (had.edits, had.regions)
            if is_reworded and (problem := twins(self.images[row.id].texts, history.values_of(row))):
                self.problems.append(f"{row.id}: {problem}")

    def rows(self) -> list[Decision]:
        return [decision for id_, decision in self.decided.items() if decision != self.stored.get(id_)]

    def waiting(self) -> list[str]:
        images = ((row, self.images[row.id]) for row in self.rows() if history.values_of(row))
        return [row.id for row, image in images if not image.is_accepted and not (row.accepted and image.is_held)]

    def _decision_for(self, change: Change) -> Decision | None:
        """The row that a change goes into, unless the change has no place in this run."""
        image, had = self.images.get(change.id), self.decided.get(change.id) or self.stored.get(change.id)
        digest = image and (image.digest or (had and had.digest))
        if not image or not (digest or self.trusts_ids):
            self.skipped[GONE].add(change.id)
        elif digest and digest != change.digest:
            self.skipped[CHANGED].add(change.id)
        elif problem := _problem(change, len(image.texts)):
            self.problems.append(f"{change.id}: {problem}")
        else:
            return history.for_content(had or Decision(id=change.id, digest=change.digest), change.digest)
        return None

    def _take(self, change: Change, decision: Decision) -> None:
        subject, texts = change.subject, self.images[change.id].texts
        as_mined = texts[int(subject) - 1] if subject.isdigit() else list(range(1, len(texts) + 1))
        theirs, times = history.value_of(decision, subject), history.steps_of(decision, subject)
        value, clash = merge(change, theirs, times, as_mined)
        if value != theirs and problem_with(subject, value, len(texts)):  # each side is sound, but not the two as one
            value, clash = change.value, True

        about = f"region {subject}" if subject.isdigit() else "its regions" if subject == REGIONS else "the sample"
        in_run, incoming, now = (_in_words(subject, one, as_mined) for one in (theirs, change.value, value))
        overlap = Overlap(change.id, about, in_run, incoming, now)
        if clash and not self.overwrite:
            self.conflicts.append(replace(overlap, now=None))
            self.skipped[CONFLICTING].add(change.id)
            return
        if clash or value not in (theirs, change.value):
            (self.conflicts if clash else self.merged).append(overlap)

        steps = {**change.earlier, change.at: change.value}
        last, newest = max((steps | times).items())
        if newest != value:  # the outcome of a merge is itself the newest decision
            steps[last + timedelta(milliseconds=1)] = value
        decision = history.with_steps(decision, subject, steps.items())
        self.decided[change.id] = history.with_value(decision, subject, value)
        outcome = _OUTCOMES.get(subject, ("reverted", "edited"))[bool(value)]
        self.counts["unchanged" if value == theirs else outcome] += 1


def _problem(change: Change, n_regions: int) -> str | None:
    seen = [change.was, *change.earlier.values()] if change.subject == REGIONS else []
    if any(targets and len(targets) != n_regions for targets in seen):
        return f"it has {n_regions} regions"
    return problem_with(change.subject, change.value, n_regions)


def _in_words(subject: str, value: Value, as_mined: Value) -> str:
    if isinstance(value, bool):
        return subject if value else f"not {subject}"
    if subject == REGIONS:
        moves = [(label, target) for label, target in enumerate(value or [], 1) if target != label]
        return ", ".join(f"{one} joined to {to}" if to else f"{one} dropped" for one, to in moves) or "as mined"
    if value:
        return history.description_of(value).text
    return f"{history.description_of(as_mined).text} (the annotator's)" if as_mined else "no description"

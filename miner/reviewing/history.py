"""A run's decisions, subject by subject. Each subject of a sample is decided, and merged, on its own."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from detecture.schemas import Decision, Description, DetectureError, Region, Run
from detecture.schemas.decisions import Edit, PastDecision
from detecture.schemas.tables import PARTS

DROPPED, ACCEPTED, REGIONS = "dropped", "accepted", "regions"  # any other subject is a region's label
# A bool for the first two. Else a list of fields, `Decision.regions` or a description's parts, or None for as mined.
Value = Any
_TIMES = TypeAdapter(dict[str, dict[int, AwareDatetime]])  # by id, then by label, with 0 for the drop


def parts_of(text: Description | Region | None) -> Value:
    return [getattr(text, part) for part in PARTS] if text and text.name is not None else None


def description_of(parts: Value) -> Description:
    return Description(**dict(zip(PARTS, parts, strict=True)))


def values_of(decision: Decision) -> dict[str, Value]:
    """By subject, whatever is not as mined."""
    values = {DROPPED: decision.dropped, ACCEPTED: decision.accepted, REGIONS: decision.regions}
    values |= {str(edit.label): parts_of(edit) for edit in decision.edits}
    return {subject: value for subject, value in values.items() if value}


def value_of(decision: Decision, subject: str) -> Value:
    return values_of(decision).get(subject, False if subject in (DROPPED, ACCEPTED) else None)


def with_value(decision: Decision, subject: str, value: Value) -> Decision:
    if not subject.isdigit():
        return decision.replace(**{subject: [] if value is None else value})
    edits = [edit for edit in decision.edits if edit.label != int(subject)]
    edits += [Edit(label=int(subject), **description_of(value).model_dump())] if value else []
    return decision.replace(edits=sorted(edits, key=lambda edit: edit.label))


def steps_of(decision: Decision, subject: str) -> dict[datetime, Value]:
    """What was decided on a subject at each time, oldest first."""
    return {step.at: json.loads(step.value) for step in decision.history if step.subject == subject}


def with_steps(decision: Decision, subject: str, steps: Iterable[tuple[datetime, Value]]) -> Decision:
    known = steps_of(decision, subject)
    new = [PastDecision(subject=subject, at=at, value=json.dumps(value)) for at, value in steps if at not in known]
    return decision.replace(history=sorted(decision.history + new, key=lambda step: step.at))


def for_content(decision: Decision, digest: str) -> Decision:
    """What is left of a decision once the photo or its regions may have changed."""
    if decision.digest == digest:
        return decision
    history = [step for step in decision.history if step.subject == DROPPED]
    return Decision(id=decision.id, digest=digest, dropped=decision.dropped, history=history)


def read_decisions(run: Run) -> dict[str, Decision]:
    """With the history that version 1 kept in a file of its own. An id that has only that gets an empty digest."""
    decisions, path = run.decisions.read(), run.decisions.folder / "times.json"
    try:
        times = _TIMES.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError:
        raise DetectureError(f"{path} is damaged. Restore it, or delete it: the decisions themselves stay.") from None
    for id_, by_label in times.items():
        decision = decisions.get(id_) or Decision(id=id_, digest="")
        if not decision.history:  # else the row has taken them over
            for label, at in by_label.items():
                subject = str(label) if label else DROPPED
                decision = with_steps(decision, subject, [(at, value_of(decision, subject))])
            decisions[id_] = decision
    return decisions

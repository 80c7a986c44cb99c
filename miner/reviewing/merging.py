"""The three-way merge of one decision into a run. `web/merging.js` does the same on the page."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from .history import Value


@dataclass(frozen=True)
class Change:
    """A decision on one subject, with what the reviewer had before them."""

    id: str
    digest: str
    subject: str
    at: datetime
    value: Value
    was: Value = None
    earlier: dict[datetime, Value] = field(default_factory=dict)  # its forerunners, which the run may have by now
    original: Value = None  # the annotator's text, as the reviewer saw it
    blind: bool = False  # `was` is not known


def merge(change: Change, theirs: Value, times: Collection[datetime], as_mined: Value) -> tuple[Value, bool]:
    """The value if the change has its way, and whether that would overwrite what the reviewer did not see.

    The run has `theirs`, and had this subject decided at `times`. `as_mined` is what a value of None stands for.
    """
    mine, repeated = change.value, change.at in times
    overtaken = any(at >= change.at for at in times)
    if mine == theirs:
        return theirs, False
    if isinstance(mine, bool):
        return mine, overtaken
    if change.blind and mine is None:  # what is taken back is certain only if there has been one edit
        return mine, overtaken or len(times) > 1
    last_shared = max((at for at in change.earlier if at in times), default=None)
    base = change.earlier[last_shared] if last_shared else change.was
    if mine == base:
        return theirs, False
    if theirs == base:
        return mine, repeated or (overtaken and not last_shared)
    if not (mine or as_mined) or not (theirs or as_mined):
        return mine, True
    fields, clash = merge_fields(base or change.original or as_mined, mine or as_mined, theirs or as_mined)
    merged = None if fields == as_mined else fields
    return merged, merged != theirs and (clash or repeated)


def merge_fields(base: Value, mine: Value, theirs: Value) -> tuple[Value, bool]:
    """Each field from the side that changed it. Where both did, mine is taken and they clash."""
    triples = list(zip(base or [None] * len(mine), mine, theirs, strict=True))
    merged = [their if my == old else my for old, my, their in triples]
    return merged, any(len({old, my, their}) == 3 for old, my, their in triples)

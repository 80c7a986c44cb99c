"""The decisions of one run, as changes to another. The same photo may have other regions there."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from detecture.miner.imaging.masks import decode_mask
from detecture.schemas import Decision, Run, Sample
from detecture.schemas.base import digest_of

from .changes import run_key
from .history import ACCEPTED, DROPPED, REGIONS, Value, for_content, read_decisions, steps_of, value_of, values_of
from .images import Reviewable, reviewables
from .merging import Change

GONE, OTHER_PHOTO, OTHER_REGIONS = "not in the run", "with another photo", "with other regions"
LEAST_OVERLAP = 0.8  # intersection over union, for two regions of one class to be the same region
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)  # for a decision whose time was not kept

Matches = dict[int, int]  # from a region's label in one run to its label in the other


def changes_from(other: Run, run: Run) -> tuple[list[Change], dict[str, set[str]]]:
    """The changes that have a place in `run`, and by cause the ids of those that have none."""
    decisions = read_decisions(other)
    there, here = reviewables(other, decisions), reviewables(run, decisions)
    shared = [id_ for id_ in there if id_ in here]
    held = {id_ for id_ in shared if there[id_].is_held and here[id_].is_held}
    same = {id_ for id_ in shared if here[id_].digest and here[id_].digest == there[id_].digest}
    matches = _match_photos(other, run, held - same)
    # Where a run keeps no photo to compare, an id is trusted only in a corpus that is known to be the same.
    same_place = all(getattr(other.info, name) == getattr(run.info, name) for name in ("source", "split", "root"))
    same_corpus = bool(same or matches or same_place)
    same_settings = same_corpus and run_key(other) == run_key(run)

    changes, skipped = [], defaultdict(set)
    for id_, decision in decisions.items():
        if id_ not in there or id_ not in here or not same_corpus:
            skipped[GONE].add(id_)
        elif id_ in held - same and id_ not in matches:
            skipped[OTHER_PHOTO].add(id_)
        else:
            decision = for_content(decision, there[id_].digest or decision.digest)
            as_it_is = here[id_].digest == decision.digest or (same_settings and not here[id_].digest)
            for change in _changes(decision, there[id_]):
                if moved := change if as_it_is else _moved(change, matches.get(id_, {}), here[id_]):
                    changes.append(moved)
                elif change.value:
                    skipped[OTHER_REGIONS].add(id_)
    return changes, skipped


def _changes(decision: Decision, image: Reviewable) -> Iterator[Change]:
    for subject in sorted({*values_of(decision), *(step.subject for step in decision.history)}):
        steps = steps_of(decision, subject)
        at = max(steps, default=LONG_AGO)
        original = image.texts[int(subject) - 1] if subject.isdigit() else None
        earlier = {time: value for time, value in steps.items() if time != at}
        yield Change(decision.id, decision.digest, subject, at, value_of(decision, subject), None, earlier, original)


def _moved(change: Change, matches: Matches, image: Reviewable) -> Change | None:
    """A change for the same photo with other regions. It is about the photo, or about regions that both have."""
    change = replace(change, digest=image.digest or change.digest)
    if change.subject == DROPPED or (change.subject == ACCEPTED and matches):
        return change
    if change.subject.isdigit() and int(change.subject) in matches:
        return replace(change, subject=str(matches[int(change.subject)]))
    if change.subject != REGIONS or not matches:
        return None

    def fits(targets: Value) -> bool:
        return all({label, target} <= {0, *matches} for label, target in enumerate(targets or [], 1) if label != target)

    def moved(targets: Value) -> Value:
        moves = {matches[old]: matches.get(target, 0) for old, target in enumerate(targets or [], 1) if old != target}
        return [moves.get(label, label) for label in range(1, len(image.texts) + 1)] if moves else None

    if not fits(change.value) or (change.value and not any(moved(change.value))):
        return None
    earlier = {at: moved(value) for at, value in change.earlier.items() if fits(value)}
    return replace(change, value=moved(change.value), earlier=earlier)


def _match_photos(other: Run, run: Run, ids: set[str]) -> dict[str, Matches]:
    """For each of the ids that has the same photo in both runs."""
    if not ids:
        return {}
    wanted = (one for one in other.stored_samples() if one.id in ids)
    first = {one.id: (digest_of(one.image), one.replace(image=b"")) for one in wanted}
    pairs = ((*first[one.id], one) for one in run.stored_samples() if one.id in ids)
    return {one.id: match_regions(twin, one) for photo, twin, one in pairs if photo == digest_of(one.image)}


def match_regions(first: Sample, second: Sample) -> Matches:
    shape = len(first.regions) + 1, len(second.regions) + 1
    pairs = np.ravel_multi_index((decode_mask(first.label_map), decode_mask(second.label_map)), shape)
    shared = np.bincount(pairs.ravel(), minlength=shape[0] * shape[1]).reshape(shape)  # pixels, by both labels
    return {
        one.label: other.label
        for one in first.regions
        for other in second.regions
        if one.class_name == other.class_name
        and (both := shared[one.label, other.label]) >= LEAST_OVERLAP * (one.area + other.area - both)
    }

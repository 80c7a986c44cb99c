"""A run's images as a reviewer meets them: as mined and described, with no decision joined in."""

from collections.abc import Collection
from typing import NamedTuple

from detecture.schemas import Run, Sample
from detecture.schemas.run import join

from .history import Value, parts_of


class Reviewable(NamedTuple):
    digest: str | None  # None for an image below the near misses that was never described
    texts: list[Value]  # the annotator's, for each region
    is_held: bool  # the run has its photo
    is_accepted: bool  # by its score


def shown_samples(run: Run) -> dict[str, Sample]:
    annotations, checks = run.annotations.read(), run.checks.read()
    stored = run.stored_samples(pictures=False)
    return {one.id: join(one, annotations.get(one.id), checks.get(one.id)) for one in stored}


def reviewables(run: Run, ids: Collection[str]) -> dict[str, Reviewable]:
    """Those of the ids that the run has scored. One that a higher threshold has put out of sight may yet return."""
    annotations = run.annotations.read()
    held = {one.id: one for one in run.stored_samples(pictures=False) if one.id in ids}
    found = {}
    for row in run.scores(["id", "score", "n_regions", "accepted"]).to_pylist():
        if row["id"] not in ids or row["score"] is None:
            continue
        sample, annotation = held.get(row["id"]), annotations.get(row["id"])
        if sample:
            texts = list(map(parts_of, join(sample, annotation).regions))
            found[sample.id] = Reviewable(sample.digest, texts, True, row["accepted"])
        else:
            texts = list(map(parts_of, annotation.descriptions if annotation else [])) or [None] * row["n_regions"]
            found[row["id"]] = Reviewable(annotation.digest if annotation else None, texts, False, False)
    return found

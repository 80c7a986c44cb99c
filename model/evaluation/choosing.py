"""Which images of the data are scored."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from detecture.miner.imaging.rejection import Unusable
from detecture.miner.support.progress import progress
from detecture.miner.support.text import counted
from detecture.model.checkpoints.seen import ScenePrint, SeenScenes, Verdict
from detecture.schemas import DetectureError
from detecture.schemas.errors import check_limit
from detecture.schemas.scenes import Half

from .cases import Case, Dataset

SEEN = "whose scenes the checkpoint was trained or validated on"


def chosen(dataset: Dataset, seen: SeenScenes | None, half: Half | None, limit: int | None, path: Path) -> Dataset:
    check_limit(limit)
    if half:
        dataset = dataset.only(half)
    if seen and seen.by_id:
        dataset = _unseen(dataset, seen, limit)
    if limit:
        dataset = dataset.without(list(dataset.base_ids)[limit:], "past --limit")
    if not dataset.base_ids:
        causes = "".join(f"; {count:,} {cause}" for cause, count in dataset.left_out.items())
        raise DetectureError(f"{path} has no image to evaluate on{causes}.")
    return dataset


def _unseen(dataset: Dataset, seen: SeenScenes, limit: int | None) -> Dataset:
    """It looks no further than it must to fill the `limit`."""
    ids: dict[Verdict, list[str]] = defaultdict(list)
    kept = 0
    with progress("Looking for trained scenes", len(dataset.base_ids)) as advance:
        for case in dataset.cases():
            ids[verdict := _judged(case, dataset, seen)].append(case.id)
            advance(1)
            if (kept := kept + (not verdict.seen)) == limit:
                break
    dataset = dataset.without(ids[Verdict(True, False)], SEEN).without(
        ids[Verdict(True, True)], f"{SEEN}, by their ids"
    )
    if doubtful := ids[Verdict(False, True)]:
        note = (
            f"Kept: {counted(len(doubtful), 'image')} with the short id of a training scene, such as {doubtful[0]}, "
            "and nothing else that shows it to be that scene. If you trained on this data, these figures are too high."
        )
        return replace(dataset, notes=[*dataset.notes, note])
    return dataset


def _judged(case: Case, dataset: Dataset, seen: SeenScenes) -> Verdict:
    try:
        scene = ScenePrint.of(case.id, dataset.base_ids[case.id], case.image, case.truth.labels)
    except Unusable:
        return Verdict(seen=False, by_id=False)  # it will fail, and be listed
    return seen.judge(scene, dataset.origins)

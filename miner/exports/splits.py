"""Which split each sample goes to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from detecture.miner.runs.selection import Selection
from detecture.miner.support.text import counted
from detecture.schemas.export import split_name
from detecture.schemas.scenes import scene_rank

from .leaks import leaders

Splits = dict[str, dict[int, Selection]]  # for each split, its part of each run, by the run's place
TRAIN, VAL = "train", "val"


def validation_scenes(selections: Sequence[Selection], share: float, near: bool) -> set[str]:
    """The base ids that go to `val`. Copies follow the first of them, so a later copy moves no earlier one."""
    if not any(selection.ids for selection in selections):
        return set()
    return {base_id for base_id, leader in leaders(selections, near).items() if scene_rank(leader) < share}


def divide(selections: Sequence[Selection], validation: set[str] | None) -> Splits:
    """Without `validation`, the splits are the mined ones. None of them is empty."""
    splits: Splits = defaultdict(dict)
    for place, selection in enumerate(selections):
        mined, ids = split_name(selection.run.info.split), defaultdict(set)
        for sample in selection.samples(pictures=False):
            ids[mined if validation is None else VAL if sample.base_id in validation else TRAIN].add(sample.id)
        for split in ids:
            splits[split][place] = replace(selection, ids=frozenset(ids[split]))
    return dict(sorted(splits.items()))


def notes_on(splits: Splits, share: float | None) -> list[str]:
    """What a user who means to train on these splits would not expect."""
    sizes = {split: sum(len(part.ids) for part in parts.values()) for split, parts in splits.items()}
    total, training = sum(sizes.values()), sum(size for split, size in sizes.items() if not _is_held_back(split))
    found = (total - training) / total
    if share is None:
        mend = "--val-share 0.2 splits the scenes anew, with a fifth of them in val."
        if not 0 < found < 1:
            return [f"There is no {'training' if found else 'validation'} split. {mend}"]
        return [] if 0.02 <= found <= 0.5 else [f"The splits are lopsided: {1 - found:.0%} is for training. {mend}"]
    notes = []
    if not share / 2 <= found <= min(2 * share, (1 + share) / 2):
        result = f"val has {found:.0%} of the samples" if 0 < found < 1 else f"there is no {TRAIN if found else VAL}"
        notes.append(
            f"With --val-share {share:g}, {result}. Scenes go by their ids, and copies of a photo stay together, "
            "so a small or repetitive set can miss the share. Mine more, or try another share."
        )
    if moved := sum(len(part.ids) for part in splits.get(TRAIN, {}).values() if _is_held_back(part.run.info.split)):
        notes.append(
            f"train has {counted(moved, 'sample')} from a source's own validation or test split. "
            "A model that learns from them cannot be scored on that split."
        )
    return notes


def _is_held_back(split: str) -> bool:
    return split.lower().startswith(("val", "test", "dev", "eval"))

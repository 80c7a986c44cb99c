"""Which split of a corpus to mine, however its files spell the splits."""

import re
from collections.abc import Collection

from detecture.miner.support.progress import say
from detecture.schemas import DetectureError

SPLIT = re.compile(r"(?<![a-z])(training|train|validation|valid|val|testing|test)(\d{4})?(?![a-z0-9])", re.IGNORECASE)
_SHORT = {"training": "train", "validation": "val", "valid": "val", "testing": "test"}


def short_name(split: str) -> str:
    """train for training or train2017, and so on; any other name as letters, digits and underscores."""
    name = match[1].lower() if (match := SPLIT.fullmatch(split)) else re.sub(r"\W+", "_", split)
    return _SHORT.get(name, name)


def choose_split(found: Collection[str], wanted: str | None, where: object) -> tuple[str | None, str]:
    """The split as the corpus spells it (None if it has no splits), and as the run names it."""
    if not found:
        return None, short_name(wanted or "train")
    names = sorted(found)
    if wanted is None and len(names) == 1:
        return names[0], short_name(names[0])
    asked = wanted or "val"
    chosen = [name for name in names if name.lower() == asked.lower()] or [
        name for name in names if short_name(name) == short_name(asked) and not asked[-1].isdigit()
    ]
    if len(chosen) != 1:
        lack = f"no split called {wanted}" if wanted and not chosen else "several splits"
        raise DetectureError(f"{where} has {lack}. Give --split one of {', '.join(chosen or names)}.")
    if wanted is None:
        say(f"Taking the split {chosen[0]}, of {', '.join(names)}. --split chooses another.")
    return chosen[0], short_name(chosen[0])

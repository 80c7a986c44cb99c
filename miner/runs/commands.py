"""What a run remembers of its command, so that `mine SOURCE --out RUN` can repeat it from any folder."""

from pathlib import Path
from typing import Any

from detecture.miner.sources.corpus import clean_id
from detecture.schemas import RunInfo

PATHS = ("root", "classes", "annotations")


def remembered(source_options: dict[str, Any]) -> dict[str, Any]:
    """The options that can be stored, with whole paths. A labeller is an object, and is passed in each time."""

    def stored(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [stored(name, one) for one in value]
        if name in PATHS and Path(value).expanduser().exists():
            value = Path(value).expanduser().absolute()
        return clean_id(str(value)) if isinstance(value, str | Path) else value

    return {name: stored(name, value) for name, value in source_options.items() if name != "labeller"}


def repeating(info: RunInfo) -> list[str]:
    """The words after `detecture-miner` that repeat a run's command, less `--out`. An augmented run has none."""
    if info.augmentation:
        return []
    words = ["mine", info.source]
    words += ["--limit", str(info.settings["limit"])] if info.settings.get("limit") else []
    words += ["--score-only"] if info.settings.get("score_only") else []
    return words + (["--objects", "instances"] if info.settings.get("objects") == "instances" else [])

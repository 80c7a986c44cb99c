"""Files of decisions, as the page saves them."""

import json
from pathlib import Path

from detecture.miner.reviewing.changes import run_key
from detecture.schemas import Run

MOSS = {"name": "moss", "appearance": "soft and green, à la velours", "position": "on the left"}
MOSS_TEXT = "Texture of moss, soft and green, à la velours, on the left"
LISTS = {"drops": "dropped", "accepts": "accepted", "regions": "regions", "edits": "label"}


def sample(run, number=0):
    return list(Run(run).all_samples(pictures=False))[number]


def change(run, number=0, minute=0, **fields):
    one = list(Run(run).stored_samples(pictures=False))[number]
    return {"id": one.id, "digest": one.digest, "at": f"2020-01-01T12:{minute:02d}:00Z", **fields}


def drop(run, number=0, minute=0, dropped=True):
    return change(run, number, minute, dropped=dropped)


def edit(run, number=0, minute=0, label=1, **parts):
    """Of the given parts, by one who sees the run as it is now."""
    region = sample(run, number).regions[label - 1]
    seen = region.model_dump(include=set(MOSS))
    was = seen if region.annotator == "review" else None
    return change(run, number, minute, label=label, description=seen | parts if parts else None, was=was)


def saved(run, *changes, name="decisions.json", version=2):
    content = {"format_version": version, "run": run.name, "run_key": run_key(Run(run)) if version == 2 else "0f" * 8}
    if version == 1:
        changes = [{key: value for key, value in one.items() if key != "was"} for one in changes]
    content |= {plural: some for plural, key in LISTS.items() if (some := [one for one in changes if key in one])}
    Path(name).write_text(json.dumps(content, indent=2, ensure_ascii=False), "utf-8")
    return Path(name)

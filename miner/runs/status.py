"""`status`: what a run holds, what is pending or spent, and what to do next."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from detecture.miner.annotators.claude.budget import read_budget
from detecture.miner.support.text import command
from detecture.schemas import Run
from detecture.schemas.decisions import EDITED
from detecture.schemas.run_info import Counts
from detecture.schemas.shards import SCORES, read_footer

from .commands import repeating


@dataclass
class Status:
    run: Path
    source: str
    split: str
    recipe: str
    threshold: float
    augmented: bool
    counts: Counts | None  # None while mining is unfinished
    next: list[str] = field(default_factory=list)  # commands
    samples: int = 0  # that an export would consider: accepted by score or in review, and not dropped
    pending: int = 0  # of those, with no descriptions yet
    edited: int = 0
    dropped: int = 0
    near_misses: int = 0
    without_source: int = 0  # stored images whose source could not be read at the last mining
    annotators: dict[str, int] = field(default_factory=dict)  # regions described by each
    tags: dict[str, int] = field(default_factory=dict)
    dollars: float | None = None  # spent on Claude, or set aside for requests with no reply yet
    max_cost: float | None = None


def status(run: str | Path) -> Status:
    opened = Run(run)
    info = opened.info
    about = info.source, info.split, info.recipe["name"], info.recipe["accept"]["threshold"], bool(info.augmentation)
    found = Status(opened.path, *about, info.counts)
    if budget := read_budget(opened.path):
        found.dollars, found.max_cost = budget.committed, budget.max_cost
    if info.counts and not opened.score_only:
        _count_samples(opened, found)
    found.next = [command(*words) for words in _next_steps(opened, found)]
    return found


def _count_samples(run: Run, found: Status) -> None:
    everything = list(run.all_samples(pictures=False))
    samples = [sample for sample in everything if not sample.dropped]
    found.samples, found.dropped = len(samples), len(everything) - len(samples)
    found.pending = sum(not sample.described for sample in samples)
    found.edited = sum(any(region.annotator == EDITED for region in sample.regions) for sample in samples)
    found.near_misses = len({one.id for one in run.near_misses(pictures=False)} - {one.id for one in everything})
    found.annotators = dict(Counter(one.annotator for sample in samples for one in sample.regions if one.annotator))
    found.tags = dict(Counter(tag for sample in samples for tag in sample.tags))
    if not run.info.augmentation:
        found.without_source = sum(len(read_footer(path)[0].kept) for path in run.shards(SCORES))


def _next_steps(run: Run, found: Status) -> list[list[str | Path]]:
    if not found.counts:
        return [[*words, "--out", run.path]] if (words := repeating(run.info)) else []
    if found.pending:
        return [["annotate", run.path, *(["--annotator", "claude"] if run.info.annotator == "claude" else [])]]
    return [[step, run.path] for step in (("review", "export-hf") if found.samples else ("review",))]

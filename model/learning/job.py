"""`learn`: a corpus with a few labelled pictures in, and a checkpoint out."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from detecture.miner.classes import Kind
from detecture.miner.imaging.photos import encode_jpeg
from detecture.miner.sources.corpus import Corpus
from detecture.miner.sources.deep_photos import LevelledPhoto
from detecture.miner.sources.origins import likely_terms
from detecture.miner.support.progress import say
from detecture.model.checkpoints.checkpoint import BEST
from detecture.model.memory import plain_full_gpu
from detecture.model.networks.device import pick_device
from detecture.model.networks.loading import DINO
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.folders import claim_folder, require_unused

from .checkpoint import MISTAKES, LearningInfo, has_its_weights, write_learnt
from .classes import LearntClass, learnt_classes
from .corpora import read_corpus
from .course import take_course, window_count
from .examples import Examples
from .mistakes import class_ious, draw_mistakes

FEWEST_READ = 32  # examples, however few the steps are
STATE = "state.pt"


@dataclass
class LearnReport:
    checkpoint: Path
    mistakes: Path  # a picture
    classes: list[LearntClass]
    ious: list[float | None]  # for each class, on what was set aside; None if that lacks it
    mean_iou: float
    examples: int
    set_aside: list[str]
    whole_examples: bool  # or else only a part of their labels was set aside
    left_out: dict[str, str]  # ids, with the cause
    notes: list[str]
    learnt_before: bool  # the folder held this very checkpoint
    seconds: float


def learn(
    root: str | Path,
    *,
    classes: str | Path | None = None,
    out: str | Path = "checkpoints/learnt",
    source: str = "folder",
    split: str | None = None,
    images: str | Path | None = None,
    masks: str | Path | None = None,
    void: Sequence[int] = (),
    annotations: Sequence[str | Path] = (),
    photo_column: str | None = None,
    mask_column: str | None = None,
    steps: int = 1600,
    seed: int = 0,
    device: str | None = None,
) -> LearnReport:
    """Learn a corpus's classes from its masks, for `load_method(out)`. The source and its options are those of `mine`.

    Void and unlabelled pixels are ignored. The report lists pictures that cannot be read. The same call resumes.
    """
    started, folder, chosen_device = time.monotonic(), Path(out).expanduser(), pick_device(device)
    if steps < 2 or not 0 <= seed < 2**32:
        raise DetectureError("--steps must be 2 or more." if steps < 2 else f"--seed runs from 0 to {2**32 - 1}.")
    require_unused(folder, LearningInfo.MARKER)
    options: dict[str, Any] = {"root": root, "split": split, "classes": classes, "images": images, "masks": masks}
    options |= {"void": void or None, "annotations": annotations or None}
    options |= {"photo_column": photo_column, "mask_column": mask_column}
    corpus, examples = read_corpus(source, options, max(FEWEST_READ, window_count(steps)))
    learnt = learnt_classes(corpus.classes, examples.areas)
    first, aside = examples.divided(learnt)
    levels = {one.photo.levels for one in examples.used if isinstance(one.photo, LevelledPhoto)}
    wanted = LearningInfo(
        tool_version=version("detecture"),
        encoder=DINO,
        classes=learnt,
        steps=steps,
        seed=seed,
        examples_digest=digest_of(*(one.digest.encode() for one in examples.used))[:16],
        prints=[one.print for one in examples.used],
        source=source,
        split=corpus.split,
        terms=likely_terms([item.id for item in corpus.items], corpus.terms),
        labelled_by=corpus.labelled_by,
        levels=levels.pop() if len(levels) == 1 else None,
        set_aside=[one.example.id for one in aside],
        whole_examples=aside[0].part == "all",
    )
    notes = _notes(corpus, examples, learnt)
    with claim_folder(folder, wanted) as info, plain_full_gpu():
        if not (learnt_before := has_its_weights(folder / BEST, info)):
            for note in notes:  # now, since they may be a reason to stop
                say(note)
            network, trials = take_course(first, aside, learnt, steps, seed, folder / STATE, chosen_device)
            ious = class_ious([(trial.truth, trial.predicted) for trial in trials], len(learnt))
            picture = encode_jpeg(draw_mistakes(trials, learnt, ious), 90)
            info = write_learnt(folder, wanted.replace(ious=ious), network, picture)
        (folder / STATE).unlink(missing_ok=True)
    scored = [iou for iou in info.ious if iou is not None]
    return LearnReport(
        checkpoint=folder / BEST,
        mistakes=folder / MISTAKES,
        classes=learnt,
        ious=info.ious,
        mean_iou=round(sum(scored) / len(scored), 4),
        examples=len(examples.used),
        set_aside=info.set_aside,
        whole_examples=info.whole_examples,
        left_out=examples.left_out,
        notes=notes,
        learnt_before=learnt_before,
        seconds=time.monotonic() - started,
    )


def _notes(corpus: Corpus, examples: Examples, learnt: Sequence[LearntClass]) -> list[str]:
    """Where the checkpoint differs from what the table would lead one to expect."""
    notes, areas, table = [], examples.areas, corpus.classes.by_id.values()
    if moved := [f"{one.name} (id {one.id}) is {one.label}" for one in learnt if one.label != one.id]:
        notes.append(f"Label maps hold 1 to 255, and 0 is the dustbin. So in them, {_listed(moved)}.")
    if ignored := [
        f"{x.name or x.id} ({areas[x.id] / areas.total():.1%})" for x in table if x.kind == Kind.VOID and areas[x.id]
    ]:
        notes.append(f"Ignored as void: {_listed(ignored)}. To learn such a class, give it another kind in --classes.")
    if absent := [str(x.name or x.id) for x in table if x.kind != Kind.VOID and not areas[x.id]]:
        notes.append(f"Not learnt, since no example has them: {_listed(absent)}.")
    if examples.unread:
        notes.append(f"It takes {len(examples.used):,} examples at these --steps, and passed over {examples.unread:,}.")
    return notes


def _listed(phrases: Sequence[str], most: int = 12) -> str:
    return ", ".join(phrases[:most]) + (f" and {len(phrases) - most:,} more" if len(phrases) > most else "")

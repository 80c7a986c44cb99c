"""From examples to a network: learn from most of them, score on the rest, and then learn from all."""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from detecture.miner.support.progress import progress
from detecture.schemas import DetectureError

from .balancing import rebalanced
from .classes import LearntClass
from .examples import Portion
from .fitting import Fitting
from .mistakes import Trial, richest_part
from .network import PixelNetwork
from .tiles import labelled
from .windows import Crops, Window, cut_windows

STEPS_A_WINDOW, MOST_WINDOWS = 8, 300
SCORED_AT = 0.5  # the share of the steps after which the examples that were set aside are scored, and join
SAVE_SECONDS = 20  # the most steps that a kill can lose


def window_count(steps: int) -> int:
    return min(MOST_WINDOWS, -(-steps // STEPS_A_WINDOW))


def take_course(
    first: Sequence[Portion],
    aside: Sequence[Portion],
    classes: Sequence[LearntClass],
    steps: int,
    seed: int,
    state: Path,
    device: torch.device,
) -> tuple[PixelNetwork, list[Trial]]:
    """The network, and what it made of the portions `aside` before it had seen their labels. It resumes at `state`."""
    rng = np.random.default_rng(seed)
    worth = np.array([0, *(one.pixels**-0.5 for one in classes)])  # of a pixel: a rare class is shown more often
    counts = _window_counts([*first, *aside], classes, window_count(steps))
    early, late, tests = list[Window](), list[Window](), []
    with progress("Looking at the examples", sum(counts)) as advance:
        for number, (portion, count) in enumerate(zip([*first, *aside], counts, strict=True)):
            photo, places = portion.read(classes)
            for window in cut_windows(photo, places, count, worth, rng, device) if places.any() else ():
                (early if number < len(first) else late).append(window)
                advance(1)
            tests += [richest_part(photo, places)] if number >= len(first) else []
            del photo, places
    if not early:
        raise DetectureError("Too few pixels are labelled to learn from. Paint a few strokes of each class.")

    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        fitting = Fitting(len(classes), steps, rng, device)
        _fit(fitting, Crops(early, worth, rng), Crops(early + late, worth, rng), steps, state)
    halfway = rebalanced(fitting.halfway, early, device)
    trials = [Trial(photo, truth, labelled(photo, halfway, device).places) for photo, truth in tests]
    return rebalanced(fitting.result, early + late, device), trials


def _fit(fitting: Fitting, early: Crops, every: Crops, steps: int, state: Path) -> None:
    if state.exists():
        fitting.restore(state)
    before, saved = round(SCORED_AT * steps), time.monotonic()
    with progress("Learning", steps, fitting.done) as advance:
        while fitting.done < steps:
            fitting.step(early if fitting.done < before else every)
            advance(1)
            if fitting.done == before:
                fitting.halfway.load_state_dict(fitting.result.state_dict())
            if fitting.done == steps or time.monotonic() - saved > SAVE_SECONDS:
                fitting.save(state)
                saved = time.monotonic()


def _window_counts(portions: Sequence[Portion], classes: Sequence[LearntClass], total: int) -> list[int]:
    """One for each, and more for those with many labels, above all of rare classes."""
    worths = [sum(one.example.areas.get(of.id, 0) / of.pixels**0.5 for of in classes) for one in portions]
    shares = np.sqrt(worths) / np.sqrt(worths).sum()
    return (1 + np.round(shares * max(0, total - len(portions)))).astype(int).tolist()

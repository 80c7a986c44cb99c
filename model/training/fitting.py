"""The loop that all presets share: steps, validation, checkpoints and the state to resume from."""

import time
from contextlib import closing, nullcontext
from pathlib import Path

from detecture.miner.support.progress import progress, say
from detecture.model.checkpoints.checkpoint import BEST, CheckpointInfo, is_whole, write_checkpoint

from .monitor import Monitor
from .trainer import Figures, Trainer

STATE = "state.safetensors"
SAVE_SECONDS = 120  # the most work that a kill can lose


def fit(trainer: Trainer, info: CheckpointInfo, folder: Path) -> tuple[Figures, int]:
    """Take the steps that are left. Returns the best checkpoint's figures, and the step that was resumed at."""
    schedule, is_main = trainer.schedule, trainer.processes.is_main_process
    done, best = trainer.restore(folder / STATE) if (folder / STATE).exists() else (0, {})
    if best and not is_whole(folder / BEST):
        say(f"{folder / BEST} is lost or damaged, so the best of the epochs from here on takes its place.")
        best = {}
    trainer.processes.wait_for_everyone()
    saved = time.monotonic()
    with (
        closing(Monitor(folder, done, schedule)) if is_main else nullcontext() as monitor,
        progress("Training", schedule.total, done) if is_main else nullcontext(lambda _: None) as advance,
    ):
        for step in schedule.steps(done):
            losses = trainer.step(step)
            figures, shown = trainer.validate(step.stage) if step.ends_epoch else ({}, [])
            advance(1)
            is_worse = schedule.settings.KEEPS_BEST and best and figures and figures["loss"] >= best["loss"]
            # A model from stage 1 cannot write descriptions yet, so it is never the checkpoint.
            is_best = step.ends_epoch and step.stage == 2 and not is_worse
            if is_best:
                best = {"step": step.number, **figures}
            if monitor is None:
                continue
            monitor.curves("train", step, losses)
            if figures:
                monitor.validated(step, figures, shown)
            if is_best:
                write_checkpoint(folder / BEST, info, trainer.parameters, best)
            if step.ends_epoch or time.monotonic() - saved > SAVE_SECONDS:
                trainer.save(folder / STATE, step.number, best)
                saved = time.monotonic()
    if not best:  # no epoch was left
        best = {"step": done, **trainer.validate(stage=2)[0]}
        if is_main:
            write_checkpoint(folder / BEST, info, trainer.parameters, best)
    return best, done

"""`train`: from runs and exports to a checkpoint."""

import os
import shutil
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator
from pydantic import AliasChoices, Field

from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import counted
from detecture.model.grounded.checkpoint import BEST, CheckpointInfo, Source, is_whole, write_checkpoint
from detecture.model.grounded.loading import load_network
from detecture.model.grounded.presets import architecture_of
from detecture.model.memory import plain_full_gpu
from detecture.model.networks.device import fast_dtype, pick_device
from detecture.schemas import DetectureError
from detecture.schemas.folders import TRAINING_MARKER, FolderInfo, claim_folder, earlier_work, require_unused

from .cache import FeatureCache
from .data import TrainingData, base_ids
from .monitor import Monitor
from .objective import Objective
from .settings import Schedule, settings_of
from .trainer import Figures, Trainer

STATE, CACHE = "state.safetensors", "cache"
SAVE_SECONDS = 120  # the most work that a kill can lose
GPU_ADVICE = "Stop what else uses it and repeat the command, or choose a larger --device or a smaller --vlm."


class TrainingInfo(FolderInfo):
    MARKER = TRAINING_MARKER
    KIND = "training"

    job: dict[str, Any] = Field(validation_alias=AliasChoices("job", "identity"))  # version 1 has the second
    best: Figures | None = None  # None until training has finished

    def identity(self) -> dict[str, Any]:
        return self.job


@dataclass(frozen=True)
class TrainReport:
    checkpoint: Path
    train_samples: int
    validation_samples: int
    left_out: dict[str, int]  # samples, by cause
    steps: int
    resumed_at: int
    best: Figures  # the checkpoint's step, and its teacher-forced validation figures
    seconds: float


def train(
    *runs: str | Path,
    preset: str = "compact",
    out: str | Path | None = None,
    stage1_epochs: int | None = None,
    stage2_epochs: int | None = None,
    max_steps: int | None = None,
    batch_size: int | None = None,
    rates: Mapping[str, float] = {},
    validation: float | None = None,
    held_out: float | None = None,
    seed: int | None = None,
    released_weighting: bool = False,
    skip_pending: bool = False,
    exclude_tags: Collection[str] = (),
    vlm: str | Path | None = None,
    sam: str | Path | None = None,
    dino: str | Path | None = None,
    cache: str | Path | None = None,
    cache_gb: float = 20,
    device: str | None = None,
) -> TrainReport:
    """Train on runs and exports into `out`, by default `training/<preset>`. The same call resumes.

    Settings left at None are the preset's. Under `accelerate launch` or `torchrun`, the processes share the work.
    """
    started = time.monotonic()
    architecture = architecture_of(preset, vlm=vlm, sam=sam, dino=dino)
    settings = settings_of(
        preset,
        dict(rates),
        stage1_epochs=stage1_epochs,
        stage2_epochs=stage2_epochs,
        max_steps=max_steps,
        batch_size=batch_size,
        validation=validation,
        held_out=held_out,
        seed=seed,
        released_weighting=released_weighting,
    )
    if not runs:
        raise DetectureError("Name at least one run or export to train on.")
    folder = Path(out or f"training/{preset}").expanduser()
    require_unused(folder, TRAINING_MARKER)
    accelerator, chosen = _accelerator(device)
    is_main = accelerator.is_main_process

    with plain_full_gpu(GPU_ADVICE), TrainingData() as data, ExitStack() as stack:
        folders = [Path(run).expanduser() for run in runs]
        data.read(folders, settings.validation, settings.held_out, skip_pending, exclude_tags)
        schedule = Schedule(settings, len(data.train))
        info = TrainingInfo(job=architecture.model_dump() | settings.model_dump() | {"samples": data.digest()})
        earlier = earlier_work(folder, info)
        best, resumed_at = earlier.best if earlier else None, schedule.total
        if best and not is_whole(folder / BEST):
            say(f"{folder / BEST} is lost or damaged, so it is trained again.")
            best = None
        if best is None:
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(settings.seed)
                network = load_network(architecture, chosen, training=True)
            if is_main:
                stack.enter_context(claim_folder(folder, info))
                say(f"Training on {counted(len(data.train), 'sample')}, validating on {len(data.validation):,}.")
            accelerator.wait_for_everyone()
            frozen = FeatureCache(Path(cache or folder / CACHE).expanduser(), cache_gb * 1e9, accelerator.num_processes)
            trainer = Trainer(Objective(network, settings, frozen), data, schedule, accelerator)
            best, resumed_at = _fit(trainer, folder)
            if is_main:
                info.replace(best=best).write(folder)
        if is_main:
            (folder / STATE).unlink(missing_ok=True)
            if cache is None:
                shutil.rmtree(folder / CACHE, ignore_errors=True)
    accelerator.wait_for_everyone()
    counts = len(data.train), len(data.validation), dict(data.left_out)
    return TrainReport(folder / BEST, *counts, schedule.total, resumed_at, best, time.monotonic() - started)


def _fit(trainer: Trainer, folder: Path) -> tuple[Figures, int]:
    """Take the steps that are left. Returns the best checkpoint's figures, and the step that was resumed at."""
    schedule, is_main, info = trainer.schedule, trainer.accelerator.is_main_process, _info(trainer)
    done, best = trainer.restore(folder / STATE) if (folder / STATE).exists() else (0, {})
    if best and not is_whole(folder / BEST):
        say(f"{folder / BEST} is lost or damaged, so the best of the epochs from here on takes its place.")
        best = {}
    trainer.accelerator.wait_for_everyone()
    saved = time.monotonic()
    with (
        closing(Monitor(folder, done, schedule.total)) if is_main else nullcontext() as monitor,
        progress("Training", schedule.total, done) if is_main else nullcontext(lambda _: None) as advance,
    ):
        for step in schedule.steps(done):
            losses = trainer.step(step)
            figures, shown = trainer.validate(step.stage) if step.ends_epoch else ({}, [])
            advance(1)
            # A model from stage 1 cannot write descriptions yet, so it is never the checkpoint.
            is_best = step.ends_epoch and step.stage == 2 and (not (best and figures) or figures["loss"] < best["loss"])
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


def _accelerator(device: str | None) -> tuple[Accelerator, torch.device]:
    """With several processes each takes the device that accelerate gives it."""
    chosen, alone = pick_device(device), int(os.environ.get("WORLD_SIZE", 1)) == 1
    precision = "bf16" if fast_dtype(chosen) == torch.bfloat16 else "no"
    accelerator = Accelerator(cpu=chosen.type == "cpu", mixed_precision=precision)
    return accelerator, chosen if alone or chosen.type == "cpu" else accelerator.device


def _info(trainer: Trainer) -> CheckpointInfo:
    sources = (
        Source(**run.model_dump(include=set(Source.model_fields)), augmented=bool(run.augmentation))
        for run in trainer.data.runs
    )
    return CheckpointInfo(
        tool_version=version("detecture"),
        architecture=trainer.objective.network.architecture,
        settings=trainer.schedule.settings.model_dump(),
        sources=list(dict.fromkeys(sources)),
        train_base_ids=base_ids(trainer.data.train),
        validation_base_ids=base_ids(trainer.data.validation),
        prints=trainer.data.prints(),
    )

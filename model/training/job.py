"""`train`: from runs and exports to a checkpoint."""

import os
import shutil
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from pydantic import AliasChoices, Field

from detecture.miner.support.progress import say
from detecture.miner.support.text import counted
from detecture.model.checkpoints.checkpoint import BEST, is_whole
from detecture.model.memory import plain_full_gpu
from detecture.model.networks.device import cores_left_to_torch, pick_device
from detecture.schemas import DetectureError
from detecture.schemas.folders import TRAINING_MARKER, FolderInfo, claim_folder, earlier_work, require_unused

from .cache import FeatureCache
from .comparison import Comparison, compared
from .data import TrainingData
from .fitting import STATE, fit
from .plan import TrainingPlan
from .settings import Schedule, long_enough
from .trainer import Figures, Trainer

CACHE = "cache"
GPU_ADVICE = "Stop what else uses it and repeat the command, or choose a larger --device or a smaller --vlm."


class TrainingInfo(FolderInfo):
    MARKER = TRAINING_MARKER
    KIND = "training"

    job: dict[str, Any] = Field(validation_alias=AliasChoices("job", "identity"))  # version 1 has the second
    best: Figures | None = None  # None until training has finished
    comparison: Comparison | None = None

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
    comparison: Comparison | None  # of `quick` with the untrained method, if there are validation scenes
    seconds: float


def train(
    *runs: str | Path,
    preset: str | None = None,
    out: str | Path | None = None,
    start: str | Path | None = None,
    epochs: int | None = None,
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
    min_score: float | None = None,
    vlm: str | Path | None = None,
    sam: str | Path | None = None,
    dino: str | Path | None = None,
    cache: str | Path | None = None,
    cache_gb: float = 20,
    device: str | None = None,
) -> TrainReport:
    """Train on runs and exports into `out`, by default `training/<preset>`. The same call resumes.

    The preset is `quick`, or that of the checkpoint to `start` from. Settings left at None are the preset's. Under
    `accelerate launch` or `torchrun`, the processes share the work.
    """
    started = time.monotonic()
    plan = TrainingPlan.of(
        preset,
        start,
        rates,
        vlm=vlm,
        sam=sam,
        dino=dino,
        epochs=epochs,
        stage1_epochs=stage1_epochs,
        stage2_epochs=stage2_epochs,
        max_steps=max_steps,
        batch_size=batch_size,
        validation=validation,
        held_out=held_out,
        seed=seed,
        released_weighting=released_weighting or None,
    )
    if not runs:
        raise DetectureError("Name at least one run or export to train on.")
    folder, settings = Path(out or f"training/{plan.architecture.preset}").expanduser(), plan.settings
    if plan.start and plan.start.path.resolve() == (folder / BEST).resolve():
        raise DetectureError(f"{folder} holds the checkpoint of --start, which stays as it is. Choose another --out.")
    require_unused(folder, TRAINING_MARKER)
    processes, chosen = _processes(device)
    is_main = processes.is_main_process

    with plain_full_gpu(GPU_ADVICE), cores_left_to_torch(), TrainingData() as data, ExitStack() as stack:
        folders = [Path(run).expanduser() for run in runs]
        shares = settings.validation, settings.held_out
        data.read(folders, *shares, skip_pending, exclude_tags, not plan.is_quick, min_score)
        data.train_on(set(plan.start.info.train_base_ids) if plan.start else ())
        plan = plan if epochs else replace(plan, settings=long_enough(settings, len(data.train)))
        schedule = Schedule(plan.settings, len(data.train))
        info, resumed_at = _so_far(folder, TrainingInfo(job=plan.identity(data))), schedule.total
        best, comparison = info.best, info.comparison
        if best is None:
            objective = plan.load(data, chosen)
            if is_main:
                stack.enter_context(claim_folder(folder, info))
                say(f"Training on {counted(len(data.train), 'sample')}, validating on {len(data.validation):,}.")
            processes.wait_for_everyone()
            frozen = FeatureCache(Path(cache or folder / CACHE).expanduser(), cache_gb * 1e9, processes.num_processes)
            trainer = Trainer(objective(frozen), data, schedule)
            best, resumed_at = fit(trainer, plan.checkpoint_info(data), folder)
            if is_main:
                comparison = compared(folder / BEST, data, device) if plan.is_quick and data.validation else None
                info.replace(best=best, comparison=comparison).write(folder)
        if is_main:
            (folder / STATE).unlink(missing_ok=True)
            if cache is None:
                shutil.rmtree(folder / CACHE, ignore_errors=True)
    processes.wait_for_everyone()
    counts = len(data.train), len(data.validation), dict(data.left_out)
    return TrainReport(folder / BEST, *counts, schedule.total, resumed_at, best, comparison, time.monotonic() - started)


def _so_far(folder: Path, wanted: TrainingInfo) -> TrainingInfo:
    info = earlier_work(folder, wanted) or wanted
    if info.best and not is_whole(folder / BEST):
        say(f"{folder / BEST} is lost or damaged, so it is trained again.")
        return wanted
    return info


def _processes(device: str | None) -> tuple[PartialState, torch.device]:
    """With several, each takes the device that accelerate gives it. An `Accelerator` would bind later calls to it."""
    chosen, alone = pick_device(device), int(os.environ.get("WORLD_SIZE", 1)) == 1
    processes = PartialState(cpu=chosen.type == "cpu" and not alone)
    return processes, chosen if alone or chosen.type == "cpu" else processes.device

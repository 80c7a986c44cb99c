"""What is to be trained: a preset with the user's changes, from its first values or from a checkpoint's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, cast

import torch

from detecture.model.checkpoints.checkpoint import Checkpoint, CheckpointInfo, Source
from detecture.model.checkpoints.presets import AnyArchitecture, Architecture, QuickArchitecture, architecture_of
from detecture.model.quick.head import QuickHead
from detecture.schemas import DetectureError

from .cache import FeatureCache
from .data import TrainingData, base_ids
from .objective import Objective
from .quick import QuickObjective
from .settings import GroundedSettings, TrainingSettings, settings_of

FOR_LANGUAGE_MODELS = "vlm", "sam", "dino", "stage1_epochs", "stage2_epochs", "released_weighting"


@dataclass(frozen=True)
class TrainingPlan:
    architecture: AnyArchitecture
    settings: TrainingSettings
    start: Checkpoint | None

    @classmethod
    def of(cls, preset: str | None, start: str | Path | None, rates: Mapping[str, float], **options: Any) -> Self:
        """`options` are those of `train` that name a model or change a setting. None leaves the preset's."""
        earlier = None if start is None else Checkpoint(start)
        preset = preset or (earlier.preset if earlier else "quick")
        _refuse_others(preset, [name for name, value in options.items() if value is not None])
        models = {role: options.pop(role) for role in ("vlm", "sam", "dino")}
        if earlier and (earlier.preset != preset or any(models.values())):
            raise DetectureError(f"--start brings the preset {earlier.preset} and its models. Name no others.")
        architecture: AnyArchitecture
        if earlier:
            architecture = earlier.architecture()
        else:
            architecture = QuickArchitecture() if preset == "quick" else architecture_of(preset, **models)
        if (epochs := options.pop("epochs")) is not None:
            options["stage2_epochs"] = epochs
        return cls(architecture, settings_of(preset, dict(rates), **options), earlier)

    @property
    def is_quick(self) -> bool:
        return self.architecture.preset == "quick"

    def identity(self, data: TrainingData) -> dict[str, Any]:
        inputs = {"samples": data.digest(), "start": self.start and self.start.digest()}
        return self.architecture.model_dump() | self.settings.model_dump() | inputs

    def load(self, data: TrainingData, device: torch.device) -> Callable[[FeatureCache], Objective]:
        """The networks are loaded before there is a cache, so that a model that cannot be had leaves no folder."""
        objective: Callable[[FeatureCache], Objective]
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(self.settings.seed)
            if isinstance(self.architecture, Architecture):
                from detecture.model.grounded.loading import load_network

                from .grounded import GroundedObjective

                network = load_network(self.architecture, device, training=True)
                settings = cast(GroundedSettings, self.settings)
                values, objective = network.trained(), partial(GroundedObjective, network, settings)
            else:
                head = QuickHead().to(device)
                values, objective = head.trained(), partial(QuickObjective, head, data)
        if self.start:
            self.start.restore(values)
        return objective

    def checkpoint_info(self, data: TrainingData) -> CheckpointInfo:
        sources = (
            Source(**run.model_dump(include=set(Source.model_fields)), augmented=bool(run.augmentation))
            for run in data.runs
        )
        info = CheckpointInfo(
            tool_version=version("detecture"),
            architecture=self.architecture,
            settings=self.settings.model_dump(),
            sources=list(dict.fromkeys(sources)),
            train_base_ids=base_ids(data.train),
            validation_base_ids=base_ids(data.validation),
            prints=data.prints(),
        )
        return info.after(self.start.info) if self.start else info


def _refuse_others(preset: str, given: list[str]) -> None:
    if preset != "quick" and "epochs" in given:
        raise DetectureError("--epochs belongs to quick. The other presets take --stage1-epochs and --stage2-epochs.")
    if preset == "quick" and (others := [name for name in given if name in FOR_LANGUAGE_MODELS]):
        raise DetectureError(f"The preset quick takes no --{others[0].replace('_', '-')}. Add --preset compact for it.")

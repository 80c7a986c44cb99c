"""How long and how fast each preset is trained."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field, ValidationError

from detecture.schemas import DetectureError
from detecture.schemas.base import Record
from detecture.schemas.errors import first_problem

from .losses import LANGUAGE_WEIGHT

Group = Literal["bridge", "head", "dustbin", "lora", "seg"]
SECOND_STAGE = ("lora", "seg")
FLOOR = 0.01  # where a rate ends, as a share of its peak

Rates = dict[Group, Annotated[float, Field(gt=0, le=1)]]


class TrainingSettings(Record):
    """What the loop reads."""

    KEEPS_BEST: ClassVar[bool] = True  # of the epochs, by their validation loss
    LEAST_STEPS: ClassVar[int] = 0  # few samples get more epochs, unless the user sets them

    stage1_epochs: int = Field(ge=0)
    stage2_epochs: int = Field(ge=1)  # without stage 2 a language model could not write its own descriptions
    max_steps: int | None = Field(default=None, ge=1)
    batch_size: int = Field(ge=1)  # samples to a step, over all processes
    rates: Rates
    warm_up: float  # the share of its steps over which a rate rises
    validation: float = Field(default=0.1, ge=0, lt=1)
    held_out: float = Field(default=0, ge=0, lt=1)
    seed: int = Field(default=42, ge=0, lt=1 << 32)


class QuickSettings(TrainingSettings):
    """It has no language model to hold back, so all of its epochs are of stage 2."""

    KEEPS_BEST = False  # the last epoch is kept, so that the validation scenes stay a fair test
    LEAST_STEPS = 700


class GroundedSettings(TrainingSettings):
    language_weight: float
    released_weighting: bool = False
    label_side: int  # the masks are compared at this size


DEFAULTS = {
    "quick": QuickSettings(
        stage1_epochs=0, stage2_epochs=4, batch_size=4, rates={"bridge": 1e-2, "head": 2e-3}, warm_up=0.1
    ),
    "paper": GroundedSettings(
        stage1_epochs=8,
        stage2_epochs=22,
        batch_size=8,
        rates={"bridge": 1e-4, "head": 1e-4, "dustbin": 1e-4, "lora": 1e-6, "seg": 1e-5},
        warm_up=1 / 6,
        language_weight=LANGUAGE_WEIGHT,
        label_side=1008,
    ),
    "compact": GroundedSettings(
        stage1_epochs=12,
        stage2_epochs=2,
        batch_size=2,
        rates={"bridge": 2e-3, "head": 2e-3, "dustbin": 2e-3, "lora": 2e-3, "seg": 5e-3},
        warm_up=0.05,
        language_weight=3,  # at the paper's 0.1, a few hundred steps do not even teach the answer's form
        label_side=128,
    ),
}


def settings_of(preset: str, rates: dict[str, float], **changes: Any) -> TrainingSettings:
    """A preset's settings, with the changes that are not None."""
    fields = DEFAULTS[preset].model_dump() | {name: value for name, value in changes.items() if value is not None}
    if unknown := rates.keys() - fields["rates"].keys():
        raise DetectureError(f"--rate {min(unknown)}: the groups of {preset} are {', '.join(fields['rates'])}.")
    try:
        return DEFAULTS[preset].model_validate(fields | {"rates": fields["rates"] | rates})
    except ValidationError as error:
        problem = first_problem(error).replace("_", "-").replace("rates.", "rate ")
        raise DetectureError(f"--{problem.removeprefix('stage2-' if preset == 'quick' else '')}.") from None


def long_enough(settings: TrainingSettings, samples: int) -> TrainingSettings:
    per_epoch = math.ceil(samples / settings.batch_size)
    return settings.replace(stage2_epochs=max(settings.stage2_epochs, min(40, settings.LEAST_STEPS // per_epoch)))


class TrainingStep(NamedTuple):
    number: int  # from 1
    stage: int
    batch: list[int]  # indices of samples
    ends_epoch: bool  # or its stage


class Schedule:
    """Each step's samples and rates, which follow from its number alone. So training can resume at any step."""

    def __init__(self, settings: TrainingSettings, samples: int) -> None:
        self.settings, self.samples = settings, samples
        self.per_epoch = math.ceil(samples / settings.batch_size)
        epochs = settings.stage1_epochs + settings.stage2_epochs
        self.total = min(self.per_epoch * epochs, settings.max_steps or self.per_epoch * epochs)
        self.first_stage = self.total * settings.stage1_epochs // epochs  # `max_steps` shortens both in proportion

    def steps(self, after: int = 0) -> Iterator[TrainingStep]:
        size, order = self.settings.batch_size, None
        for number in range(after + 1, self.total + 1):
            epoch, place = divmod(number - 1, self.per_epoch)
            if order is None or place == 0:
                order = np.random.default_rng([self.settings.seed, epoch]).permutation(self.samples)
            ends = place == self.per_epoch - 1 or number in (self.first_stage, self.total)
            yield TrainingStep(number, 1 + (number > self.first_stage), order[place * size :][:size].tolist(), ends)

    def rate(self, group: Group, number: int) -> float:
        """A rise and a cosine fall over the steps in which the group trains. The Bridge slows when LoRA joins."""
        start = self.first_stage if group in SECOND_STAGE else 0
        step, steps = number - start, self.total - start
        rise = math.ceil(self.settings.warm_up * steps)
        fall = (1 + math.cos(math.pi * (step - rise) / max(1, steps - rise))) / 2
        share = max(0, step / rise) if step <= rise else FLOOR + (1 - FLOOR) * fall
        slowed = group == "bridge" and number > self.first_stage and "lora" in self.settings.rates
        return self.settings.rates[group] * share * (0.1 if slowed else 1)

"""Steps, validation, and the state from which training resumes."""

import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from detecture.model.evaluation.metrics import score
from detecture.model.networks.device import fast_precision
from detecture.model.networks.pixels import winners
from detecture.schemas import DetectureError, Sample
from detecture.schemas.files import write_file

from .data import TrainingData
from .objective import Objective
from .settings import SECOND_STAGE, Schedule, TrainingStep

Figures = dict[str, float]
WEIGHT_DECAY, CLIP = 0.01, 1.0
SHOWN = 6  # validation samples that are drawn


class Trainer:
    """Each process takes its share of a batch, a sample at a time, and their gradients are summed.

    So nothing is padded, and an update does not depend on the number of processes.
    """

    def __init__(self, objective: Objective, data: TrainingData, schedule: Schedule) -> None:
        self.objective, self.data, self.schedule, self.processes = objective, data, schedule, PartialState()
        self.parameters = objective.trained()
        self.device = next(iter(self.parameters.values())).device
        groups = [
            {"name": group, "params": [one for name, one in self.parameters.items() if name.startswith(group)]}
            for group in schedule.settings.rates
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=WEIGHT_DECAY, fused=True)
        self.share = slice(self.processes.process_index, None, self.processes.num_processes)

    def step(self, step: TrainingStep) -> Figures:
        """One update. Returns the batch's mean losses."""
        for group in self.optimizer.param_groups:
            group["lr"] = self.schedule.rate(group["name"], step.number)
            for parameter in group["params"]:
                parameter.requires_grad_(step.stage == 2 or group["name"] not in SECOND_STAGE)
                parameter.grad = torch.zeros_like(parameter) if parameter.requires_grad else None
        totals = Counter[str]()
        for index in step.batch[self.share]:
            seed = np.random.SeedSequence([self.schedule.settings.seed, step.number, index]).generate_state(1).item()
            sample, dropout = self.data.whole(self.data.train[index]), torch.Generator().manual_seed(seed)
            with fast_precision(self.device):
                losses = self.objective(sample, step.stage, dropout).losses
            (losses["loss"] / len(step.batch)).backward()
            totals.update({name: loss.item() for name, loss in losses.items()})
        for parameter in self.parameters.values():
            if parameter.grad is not None:
                parameter.grad = reduce(parameter.grad, "sum")
        if not math.isfinite(torch.nn.utils.clip_grad_norm_(self.parameters.values(), CLIP)):
            raise DetectureError(f"Training diverged at step {step.number}. Lower a --rate, and choose another --out.")
        self.optimizer.step()
        return self._means(totals, len(step.batch))

    @torch.no_grad()
    def validate(self, stage: int) -> tuple[Figures, list[tuple[Sample, np.ndarray]]]:
        """Mean losses and pIoU, teacher-forced, and a few samples with their predicted label maps."""
        totals, shown = Counter[str](), []
        examples = self.data.validation[self.share]
        for number, sample in enumerate(map(self.data.whole, examples)):
            with fast_precision(self.device):
                losses, logits, labels = self.objective(sample, stage)
            predicted = winners(logits(), labels.shape)
            totals.update(
                {name: loss.item() for name, loss in losses.items()} | {"piou": score(labels, predicted).piou}
            )
            if number % math.ceil(len(examples) / SHOWN) == 0:
                shown.append((sample, predicted))
        return self._means(totals, len(self.data.validation)), shown

    def save(self, path: Path, step: int, best: Figures) -> None:
        tensors = {f"value/{name}": parameter.detach() for name, parameter in self.parameters.items()}
        for name, parameter in self.parameters.items():
            tensors |= {f"{part}/{name}": value for part, value in self.optimizer.state.get(parameter, {}).items()}
        write_file(path, save(tensors, {"step": str(step), "best": json.dumps(best)}))

    def restore(self, path: Path) -> tuple[int, Figures]:
        """The step that was saved, and the figures of the best checkpoint until then."""
        try:
            with safe_open(path, "pt") as file:
                for key in file.keys():  # noqa: SIM118
                    part, name = key.split("/")
                    parameter = self.parameters[name]
                    if part == "value":
                        parameter.data.copy_(file.get_tensor(key))
                    else:
                        self.optimizer.state[parameter][part] = file.get_tensor(key).to(parameter.device, copy=True)
                return int(file.metadata()["step"]), json.loads(file.metadata()["best"])
        except SafetensorError, LookupError, TypeError, ValueError:
            raise DetectureError(f"{path} is damaged. Delete it to train again from the start.") from None

    def _means(self, totals: Counter[str], count: int) -> Figures:
        sums = Counter[str]()
        for part in gather_object([totals]):
            sums.update(part)
        return {name: total / count for name, total in sums.items()}

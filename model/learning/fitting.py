"""Steps of gradient descent on crops, and the state from which they resume."""

import io
from copy import deepcopy
from pathlib import Path
from typing import Any, cast
from zipfile import BadZipFile, ZipFile

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from detecture.model.networks.device import fast_dtype, fast_precision
from detecture.schemas import DetectureError
from detecture.schemas.files import write_file

from .muon import Muon
from .network import PixelNetwork
from .windows import Crops

BATCH = 8
RATE, DECAY = 0.01, 0.05
DROPPED = 0.5  # of DINOv2's channels, in each crop
WARM_UP, COOL_DOWN = 0.03, 0.4  # shares of the steps


class Fitting:
    """All chance comes from `rng` and from torch's generator on the CPU, so their states are saved too."""

    def __init__(self, classes: int, steps: int, rng: np.random.Generator, device: torch.device) -> None:
        self.network, self.rng, self.device, self.done = PixelNetwork(classes).to(device), rng, device, 0
        self.halfway = deepcopy(self.network).eval()  # the result before it saw the examples that were set aside
        # The mean of the last steps' weights is a good network at any time, even before the rate has cooled down.
        forgetting = get_ema_multi_avg_fn(max(0, 1 - 25 / steps))
        self.mean = AveragedModel(self.network, multi_avg_fn=forgetting, use_buffers=True).eval()
        values = list(self.network.parameters())
        self.optimisers = (
            Muon([one for one in values if one.ndim == 2], RATE, DECAY),
            torch.optim.AdamW([one for one in values if one.ndim != 2], RATE, weight_decay=0),
        )

        def share_of_rate(step: int) -> float:
            return min(1, (step + 1) / (WARM_UP * steps), (steps - step) / (COOL_DOWN * steps))

        self.schedules = [torch.optim.lr_scheduler.LambdaLR(one, share_of_rate) for one in self.optimisers]

    @property
    def result(self) -> PixelNetwork:
        return cast(PixelNetwork, self.mean.module)

    def step(self, crops: Crops) -> None:
        pixels, features, labels = crops.batch(BATCH)
        features = features * functional.dropout(torch.ones_like(features[:, :1, :1]), DROPPED)
        pixels, features, labels = (part.to(self.device) for part in (pixels, features, labels))
        with fast_precision(self.device):
            logits = self.network(pixels, self.network.narrow(features.to(fast_dtype(self.device))))
        loss_of(logits.float(), labels).backward()
        for optimiser, schedule in zip(self.optimisers, self.schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        self.mean.update_parameters(self.network)
        self.done += 1

    def save(self, path: Path) -> None:
        parts, content = [part.state_dict() for part in self._parts()], io.BytesIO()
        torch.save((self.done, self.rng.bit_generator.state, torch.get_rng_state(), parts), content)
        write_file(path, content.getvalue())

    def restore(self, path: Path) -> None:
        try:
            with ZipFile(path) as archive:  # torch writes checksums, but does not read them
                if archive.testzip():
                    raise BadZipFile
        except BadZipFile:
            raise DetectureError(f"{path} is damaged. Delete it to learn again from the start.") from None
        self.done, self.rng.bit_generator.state, chance, parts = torch.load(path, "cpu", weights_only=True)
        torch.set_rng_state(chance)
        for part, state in zip(self._parts(), parts, strict=True):
            part.load_state_dict(state)

    def _parts(self) -> list[Any]:
        return [self.network, self.mean, self.halfway, *self.optimisers, *self.schedules]


def loss_of(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, and 1 less the soft IoU of the classes present. (N, C, H, W) and (N, H, W); 0 is ignored."""
    truth = (labels[:, None] == torch.arange(1, logits.shape[1] + 1, device=labels.device)[:, None, None]).float()
    log_chances, axes = logits.log_softmax(1), (0, 2, 3)
    chances, true = log_chances.exp() * (labels[:, None] > 0), truth.sum(axes)
    both = (chances * truth).sum(axes)
    ious = both / (true + chances.sum(axes) - both + 1)
    return 1 - ious[true > 0].mean() - (log_chances * truth).sum() / true.sum()

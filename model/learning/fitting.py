"""Steps of gradient descent on crops."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from detecture.model.networks.device import fast_dtype

from .network import PixelNetwork
from .windows import Crops

BATCH = 8
RATE, DECAY = 0.01, 0.05
DROPPED = 0.5  # of DINOv2's channels, in each crop
WARM_UP, COOL_DOWN = 0.03, 0.4  # shares of the steps


class Fitting:
    def __init__(self, classes: int, steps: int, device: torch.device) -> None:
        self.network, self.device = PixelNetwork(classes).to(device), device
        # The mean of the last steps' weights is a good network at any time, even before the rate has cooled down.
        forgetting = get_ema_multi_avg_fn(max(0, 1 - 25 / steps))
        self.mean = AveragedModel(self.network, multi_avg_fn=forgetting, use_buffers=True).eval()
        values = list(self.network.parameters())
        self.optimisers = (
            torch.optim.Muon(
                [one for one in values if one.ndim == 2], RATE, DECAY, 0.9, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW([one for one in values if one.ndim != 2], RATE, weight_decay=0),
        )

        def share_of_rate(step: int) -> float:
            return min(1, (step + 1) / (WARM_UP * steps), (steps - step) / (COOL_DOWN * steps))

        self.schedules = [torch.optim.lr_scheduler.LambdaLR(one, share_of_rate) for one in self.optimisers]

    @property
    def result(self) -> PixelNetwork:
        return cast(PixelNetwork, self.mean.module)

    def run(self, crops: Crops, steps: int, advance: Callable[[int], None]) -> None:
        for _ in range(steps):
            self.step(crops)
            advance(1)

    def step(self, crops: Crops) -> None:
        pixels, features, labels = (part.to(self.device) for part in crops.batch(BATCH))
        features = features * functional.dropout(torch.ones_like(features[:, :1, :1]), DROPPED)
        with fast_precision(self.device):
            logits = self.network(pixels, self.network.narrow(features.to(fast_dtype(self.device))))
        loss_of(logits.float(), labels).backward()
        for optimiser, schedule in zip(self.optimisers, self.schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        self.mean.update_parameters(self.network)


def fast_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)


def loss_of(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy, and 1 less the soft IoU of the classes present. (N, C, H, W) and (N, H, W); 0 is ignored."""
    truth = (labels[:, None] == torch.arange(1, logits.shape[1] + 1, device=labels.device)[:, None, None]).float()
    log_chances, axes = logits.log_softmax(1), (0, 2, 3)
    chances, true = log_chances.exp() * (labels[:, None] > 0), truth.sum(axes)
    both = (chances * truth).sum(axes)
    ious = both / (true + chances.sum(axes) - both + 1)
    return 1 - ious[true > 0].mean() - (log_chances * truth).sum() / true.sum()

"""What the trainer needs of a preset."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from detecture.schemas import Sample


class SampleLosses(NamedTuple):
    losses: dict[str, Tensor]  # `loss`, and its terms before they are weighted
    logits: Callable[[], Tensor]  # (1 + K, h, w), teacher-forced; only validation needs them
    labels: np.ndarray  # (S, S), the truth


class Objective(Protocol):
    def trained(self) -> dict[str, nn.Parameter]:
        """What a checkpoint holds. The parameters that learn have names that start with their group."""

    def __call__(self, sample: Sample, stage: int, dropout: torch.Generator | None = None) -> SampleLosses:
        """`dropout` is a CPU generator, which is given only in training and decides all that is random."""

"""The optimiser Muon (Jordan et al., 2024), which steps along a matrix's momentum with its singular values evened out.

torch's own always computes in bfloat16. On a CPU that lacks it, that more than doubles the time of a step.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from detecture.model.networks.device import fast_dtype

MOMENTUM = 0.9
ROUNDS, LINEAR, CUBIC, QUINTIC = 5, 3.4445, -4.7750, 2.0315  # of the polynomial that draws a singular value towards 1
USUAL_SIZE = 0.2  # of the entries of AdamW's steps, so that one rate serves both


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": decay})
        for matrix in self.param_groups[0]["params"]:
            self.state[matrix]["momentum_buffer"] = torch.zeros_like(matrix)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix]["momentum_buffer"].lerp_(matrix.grad, 1 - MOMENTUM)
            direction = _evened(matrix.grad.lerp(momentum, MOMENTUM).to(fast_dtype(matrix.device)))
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.add_(direction, alpha=-group["lr"] * USUAL_SIZE * max(matrix.shape) ** 0.5)


def _evened(matrix: Tensor) -> Tensor:
    """The same singular vectors, with values near 1."""
    if len(matrix) > matrix.shape[1]:  # the products are smaller for a wide one
        return _evened(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(ROUNDS):
        square = matrix @ matrix.T
        matrix = matrix.addmm(square.addmm(square, square, beta=CUBIC, alpha=QUINTIC), matrix, beta=LINEAR)
    return matrix

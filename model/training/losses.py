"""The paper's objective: mask cross-entropy + 3 Dice + 0.1 Shifted-Zero language loss."""

import torch
from torch import Tensor
from torch.nn import functional

DICE_WEIGHT = 3.0
LANGUAGE_WEIGHT = 0.1
CLIFF = 2.0


def mask_losses(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Cross-entropy and Dice, for (1 + K, h, w) logits and an (H, W) label map. Lane k answers for label k."""
    logits = functional.interpolate(logits[None].float(), labels.shape, mode="bilinear")[0]
    logs = logits.log_softmax(0)
    truth = labels == torch.arange(len(logits), device=labels.device)[:, None, None]
    shares = logs.exp()
    dice = 1 - (2 * (shares * truth).sum((1, 2)) + 1) / (shares.sum((1, 2)) + truth.sum((1, 2)) + 1)
    return -(logs * truth).sum() / labels.numel(), dice.mean()


def shifted_zero(is_seg: Tensor, teach_stopping: bool) -> Tensor:
    """A weight for each of (T,) targets: 1 at a [SEG], and 1 − exp(−2d) at a distance d from the nearest.

    The target after a [SEG] is where the model goes on or stops. The paper gives it no weight.
    """
    places = torch.arange(len(is_seg), device=is_seg.device)
    distance = (places[:, None] - places[is_seg]).abs().amin(1)
    weights = 1 - torch.exp(-CLIFF * distance)
    weights[1:][is_seg[:-1]] = float(teach_stopping)
    return weights.masked_fill(is_seg, 1)


def language_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return (functional.cross_entropy(logits, targets, reduction="none") * weights).sum() / weights.sum()

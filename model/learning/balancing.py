"""Strokes give a rare class more than its share of the labels, and a network that learnt from them overstates it."""

from collections.abc import Sequence
from copy import deepcopy

import torch

from detecture.miner.imaging.sets import spread
from detecture.model.networks.device import fast_dtype, fast_precision

from .network import PixelNetwork
from .windows import Window

MEASURED = 32  # windows
STRENGTH = 2  # Bayes's rule gives 1, but the shares are measured by the very network that overstates them
MOST = 2  # in logits, so that no class is wiped out


@torch.no_grad()
def rebalanced(network: PixelNetwork, windows: Sequence[Window], device: torch.device) -> PixelNetwork:
    """A copy that expects each class as often as the pictures have it, not their labels. Whole masks move none."""
    areas = torch.ones(2, network.classes, device=device)  # of all pixels, and of the labelled ones
    for window in spread(windows, MEASURED):
        pixels, features, labels = (part.to(device) for part in window)
        with fast_precision(device):
            logits = network(pixels[None], network.narrow(features[None].to(fast_dtype(device))))[0]
        chances = logits.float().softmax(0)
        areas += torch.stack([chances.sum((1, 2)), chances[:, labels > 0].sum(1)])
    everywhere, labelled = (areas / areas.sum(1, keepdim=True)).log()
    network = deepcopy(network)
    network.favour((STRENGTH * (everywhere - labelled)).clamp(-MOST, MOST))
    return network

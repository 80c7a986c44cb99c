"""A trained checkpoint behind the interface that all methods share, and the paper's diagnostics."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor
from transformers import AutoTokenizer

from detecture.model.checkpoints.checkpoint import Checkpoint
from detecture.model.checkpoints.presets import Architecture
from detecture.model.networks.device import pick_device
from detecture.model.networks.loading import pretrained
from detecture.model.networks.pixels import squash, winners
from detecture.model.partition import MethodFailed, Partition
from detecture.schemas import DetectureError

from . import blocks
from .language import Context
from .loading import load_network, weights_of
from .network import Network
from .sam3 import Sam3WithText


class Grounded:
    """The model writes its descriptions and finds each one. Its networks are loaded at the first photo.

    With `anchor_free`, a description's name is left out before it is looked for. With `sam_text`, it goes to SAM 3's
    own text encoder and semantic head, and not through the Bridge.
    """

    def __init__(
        self, checkpoint: str | Path, device: str | None = None, anchor_free: bool = False, sam_text: bool = False
    ) -> None:
        self.checkpoint, self.device = Checkpoint(checkpoint), pick_device(device)
        self.anchor_free, self.sam_text = anchor_free, sam_text
        preset = self.checkpoint.preset
        if sam_text and preset != "paper":
            raise DetectureError(f"--sam-text needs SAM 3's text encoder, and {checkpoint} is a {preset} checkpoint.")
        self.name = f"detecture:{preset}" + "+anchor-free" * anchor_free + "+sam-text" * sam_text
        self.revision = self.checkpoint.digest()

    @cached_property
    def network(self) -> Network:
        network = load_network(cast(Architecture, self.checkpoint.architecture()), self.device)
        self.checkpoint.restore(network.trained())
        return network

    @torch.no_grad()
    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        square, context = self._begin(photo, k)
        answer = self.network.language_model.generate(context, k)
        if not answer.descriptions:
            raise MethodFailed("the model wrote no description")
        labels = winners(self._logits(square, context, answer.descriptions), photo.shape)
        return Partition.of(labels, self.name, answer.descriptions, answer.well_formed)

    @torch.no_grad()
    def find(self, photo: np.ndarray, descriptions: Sequence[str]) -> Partition:
        """Split an (H, W, 3) photo by given descriptions, in their order. One that wins no pixel has no region."""
        texts = [blocks.with_opening(text) for text in descriptions]
        logits = self._logits(*self._begin(photo), texts)
        return Partition.asked(winners(logits, photo.shape), self.name, texts, _confidences(logits))

    def _begin(self, photo: np.ndarray, k: int | None = None) -> tuple[np.ndarray, Context]:
        square, language_model = squash(photo, self.network.decoder.side), self.network.language_model
        return square, language_model.begin(language_model.look(square), k)

    def _logits(self, square: np.ndarray, context: Context, texts: list[str]) -> Tensor:
        """(1 + K, h, w), the dustbin first."""
        network, sought = self.network, [blocks.without_anchor(text) if self.anchor_free else text for text in texts]
        if self.sam_text:
            lanes = self._sam.text_logits(square, self._sam_tokenizer, sought)
            return torch.cat([lanes.amin(0, keepdim=True) - 1, lanes])  # this route has no dustbin
        features, states = network.decoder.encode(square), network.language_model.states(context, sought)
        return network.decoder.outlined(network.logits(features, states), square)

    @cached_property
    def _sam(self) -> Sam3WithText:
        return weights_of(Sam3WithText, self.network.architecture.sam, self.device).to(self.device)

    @cached_property
    def _sam_tokenizer(self) -> object:
        return pretrained(AutoTokenizer, self.network.architecture.sam)


def _confidences(logits: Tensor) -> list[float]:
    """For each lane after the dustbin, its mean probability where it wins."""
    chances = logits.float().softmax(0)
    won = chances == chances.amax(0)
    return ((chances * won).sum((1, 2)) / won.sum((1, 2)).clamp(min=1))[1:].tolist()

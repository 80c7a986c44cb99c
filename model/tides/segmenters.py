"""Promptable segmenters: three masks for each point, from one encoding of the photo."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import AutoConfig, Sam2Model, SamModel

from detecture.miner.imaging.photos import shrunk
from detecture.model.networks.loading import frozen, pretrained
from detecture.model.networks.pixels import IMAGENET, normalised, resized
from detecture.schemas import DetectureError

from .decoding import decode_points, in_cells


class Segmenter(ABC):
    def __init__(self, model: Any, side: int | None = None) -> None:
        self.model = model
        self.side: int = side or model.config.prompt_encoder_config.image_size

    def segment(self, photo: np.ndarray, points: np.ndarray) -> tuple[Tensor, Tensor]:
        """An (H, W, 3) photo and (P, 2) points, as x and y from 0 to 1 -> logits (3P, h, w) and predicted IoUs (3P,).

        The logits cover the photo exactly, at a quarter of the size at which the network sees it.
        """
        model, prompter = self.model, self.model.prompt_encoder
        height, width = self._size(photo)
        pixels = normalised([resized(photo, height, width)], IMAGENET, model)
        features, details = self._encode(pad(pixels, (0, self.side - width, 0, self.side - height)))
        image = (features.flatten(1).T + prompter.no_mask_embed.weight).contiguous()

        centres = (torch.arange(features.shape[-1]) + 0.5) / features.shape[-1]
        cells = torch.cartesian_prod(centres, centres).flip(1)
        positions = self._placed(model.shared_image_embedding, cells)
        places = torch.from_numpy(points) * torch.tensor([width, height]) / self.side
        clicks = self._placed(prompter.shared_embedding, places) + self._click()
        prompts = torch.stack([clicks, prompter.not_a_point_embed.weight.expand_as(clicks)], dim=1)

        batches = prompts.split(4 if model.device.type == "cpu" else 64)  # four fit a processor's cache
        decoded = [decode_points(model.mask_decoder, image, positions, batch, details) for batch in batches]
        logits, ious = (torch.cat(part).flatten(0, 1).cpu() for part in zip(*decoded, strict=True))
        return logits[:, : -(-height // 4), : -(-width // 4)], ious.float()

    def _placed(self, embedding: Any, places: Tensor) -> Tensor:
        """(n, 2) -> (n, C) Fourier features. The library's would round the places to bfloat16, by up to 2 pixels."""
        angles = 2 * torch.pi * (2 * places.float().to(self.model.device) - 1) @ embedding.positional_embedding.float()
        return torch.cat([angles.sin(), angles.cos()], dim=-1).to(self.model.dtype)

    @abstractmethod
    def _size(self, photo: np.ndarray) -> tuple[int, int]:
        """The height and width that the photo takes up in the network's square."""

    @abstractmethod
    def _encode(self, pixels: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The (C, cells, cells) features, and the details for `decode_points`."""

    @abstractmethod
    def _click(self) -> Tensor:
        """The embedding that marks a point as lying on the object."""


class Sam(Segmenter):
    def _size(self, photo: np.ndarray) -> tuple[int, int]:
        return shrunk((photo.shape[0] * self.side, photo.shape[1] * self.side), self.side)

    def _encode(self, pixels: Tensor) -> tuple[Tensor, list[Tensor]]:
        return self.model.get_image_embeddings(pixels)[0], []

    def _click(self) -> Tensor:
        return self.model.prompt_encoder.point_embed[1].weight


class Sam2(Segmenter):
    def _size(self, photo: np.ndarray) -> tuple[int, int]:
        return self.side, self.side

    def _encode(self, pixels: Tensor) -> tuple[Tensor, list[Tensor]]:
        finest, finer, coarse = (level[0] for level in self.model.vision_encoder(pixels).fpn_hidden_states)
        decoder = self.model.mask_decoder
        details = [in_cells(decoder.conv_s1(finer), 1), in_cells(decoder.conv_s0(finest), 2)]
        return coarse + self.model.no_memory_embedding.view(-1, 1, 1), details

    def _click(self) -> Tensor:
        return self.model.prompt_encoder.point_embed.weight[1]


def load_segmenter(name: str, device: torch.device, sam2_side: int | None = None) -> Segmenter:
    kind = pretrained(AutoConfig, name).model_type
    if kind == "sam":
        return Sam(frozen(SamModel, name, device))
    if kind in ("sam2", "sam2_video"):
        return Sam2(frozen(Sam2Model, name, device), sam2_side)
    raise DetectureError(f"{name} is a {kind} model. The segmenter must be a SAM or a SAM 2.")

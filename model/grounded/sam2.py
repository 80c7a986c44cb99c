"""The compact decoder: a small head that matches each query with the frozen patch features of SAM 2 and DINOv2."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from detecture.model.networks.edges import fitted, sharpened
from detecture.model.networks.patches import CELLS, SIDE, Patches, patch_features
from detecture.model.networks.pixels import FeatureMaps

WAVES = 4  # cosines along each side, with which a query can say where to look


class PatchHead(nn.Module):
    """A query scores every patch by its features and its place. Patches like the best ones then score more."""

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.what, self.where = nn.Linear(width, channels), nn.Linear(width, WAVES**2)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)
        self.focus, self.likeness = nn.Parameter(torch.ones(())), nn.Parameter(torch.ones(()))

    def forward(self, queries: Tensor, patches: Patches) -> Tensor:
        """(1 + K, width), the dustbin first -> (1 + K, CELLS, CELLS). No lane depends on another."""
        features, joined = torch.cat(patches, 1), patches.joined()
        waves = torch.cos(torch.pi * torch.outer(torch.arange(WAVES), torch.arange(CELLS) + 0.5) / CELLS)
        logits = 10 * self.what(queries) @ (features - features.mean(0) / 2).T
        logits = logits + self.where(queries) @ torch.kron(waves, waves).to(queries.device)
        typical = normalize((self.focus * logits[1:]).softmax(1) @ joined)  # the dustbin has no typical patch
        return torch.cat([logits[:1], logits[1:] + 5 * self.likeness * typical @ joined.T]).view(-1, CELLS, CELLS)


class Sam2Decoder(nn.Module):
    """From the Bridge's output to logits. Only `head` is trained."""

    side, width = SIDE, 256

    def __init__(self, sam: Any, dino: Any) -> None:
        super().__init__()
        self.sam, self.dino = sam.requires_grad_(False), dino.requires_grad_(False)
        self.head = PatchHead(self.width, 2 * dino.config.hidden_size + sam.config.vision_config.fpn_hidden_size)

    def encode(self, square: np.ndarray) -> FeatureMaps:
        return patch_features(square, self.dino, self.sam)._asdict()

    def outlined(self, logits: Tensor, square: np.ndarray) -> Tensor:
        """Patches are coarse, so the winners are moved onto the photo's edges."""
        return sharpened(fitted(logits.float().softmax(0).cpu(), square), square)

    def forward(self, features: FeatureMaps, queries: Tensor) -> Tensor:
        """(1 + K, width) -> (1 + K, H, W)."""
        return self.head(queries, Patches(**features))

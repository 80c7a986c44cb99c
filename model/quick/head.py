"""The trained part of `quick`. Shapes: N cells, K texts."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize

from detecture.model.networks.patches import CELLS

from .memory import FEATURES, TEXT_WIDTH, Memory

WIDTH, EMBEDDING = 128, 64


class CellReading(NamedTuple):
    """What the head makes of each cell."""

    kin: Tensor  # (N, EMBEDDING), of unit length: cells of one region lie close
    dustbin: Tensor  # (N,) logits
    meaning: Tensor  # (N, WIDTH), which the Bridge's queries are compared with


class QuickHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.memory = Memory()
        self.head = CellReader()
        self.bridge = nn.Linear(TEXT_WIDTH, WIDTH, bias=False)

    def trained(self) -> dict[str, nn.Parameter]:
        """All that a checkpoint holds. A name starts with its group."""
        return dict(self.named_parameters())

    def forward(self, features: Tensor, kept: Tensor | float = 1.0) -> CellReading:
        """For (CELLS², FEATURES) features. In training, `kept` is (FEATURES,) and drops some of them."""
        return self.head(features, self.memory.mean, kept / self.memory.deviation)

    def affinities(self, kin: Tensor) -> Tensor:
        """(N, N) logits that two cells lie in one region."""
        return self.head.slope * kin @ kin.T + self.head.offset

    def fits(self, meaning: Tensor, texts: Tensor) -> Tensor:
        """(K, TEXT_WIDTH) -> (N, K). Add the logarithm of how common a text is to get the logit that it holds."""
        return (meaning @ self.bridge(texts).T).float()

    def name_logits(self, meaning: Tensor) -> Tensor:
        """(N, names) for the names that it remembers."""
        names, shares = self.memory.known_names()
        return self.fits(meaning, names) + shares.log()


class CellReader(nn.Module):
    """Each cell's features, with those of its neighbours, those of the whole photo, and its height in the photo."""

    def __init__(self) -> None:
        super().__init__()
        self.narrow, self.heights = nn.Linear(FEATURES, WIDTH), nn.Parameter(torch.zeros(CELLS, 1, WIDTH))
        self.norm, self.near = nn.LayerNorm(WIDTH), nn.Conv2d(WIDTH, WIDTH, 3, padding=1, groups=WIDTH)
        self.whole = nn.Linear(WIDTH, WIDTH)
        self.mix = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        self.last, self.kin, self.dustbin = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, EMBEDDING), nn.Linear(WIDTH, 1)
        self.slope, self.offset = nn.Parameter(torch.tensor(8.0)), nn.Parameter(torch.tensor(-4.0))

    def forward(self, features: Tensor, mean: Tensor, scale: Tensor) -> CellReading:
        weight = self.narrow.weight * scale  # scaling the weights is cheaper than scaling every cell
        cells = ((features @ weight.T).float() - weight @ mean + self.narrow.bias).view(CELLS, CELLS, WIDTH)
        cells = gelu(cells + self.heights)
        seen = self.norm(cells)
        cells = cells + self.near(seen[None].movedim(3, 1))[0].movedim(0, 2) + self.whole(seen.mean((0, 1)))
        cells = self.last(cells + self.mix(cells)).flatten(0, 1)
        return CellReading(normalize(self.kin(cells).float()), self.dustbin(cells)[:, 0].float(), cells)

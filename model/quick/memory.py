"""What a `quick` checkpoint remembers of its training data, and so knows to be new to it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, normalize

from detecture.model.networks.patches import DinoView

LAYER_WIDTH = TEXT_WIDTH = 384  # of DINOv2-small, and of MiniLM
FEATURES = 3 * LAYER_WIDTH
EXAMPLE_CELLS, NAMES = 2048, 256
FAMILIAR_PHOTO = 0.47  # the mean cosine of its cells with their nearest examples; ADE20K has 0.57, and textures 0.37
NEW_TEXT, KNOWN_TEXT, SAME_NAME = 0.45, 0.7, 0.999  # cosines of a text with its nearest name


def cell_features(view: DinoView) -> Tensor:
    """(CELLS², FEATURES) in bfloat16 on every machine, which halves the cache."""
    return torch.cat([layer_norm(layer.float(), (LAYER_WIDTH,)) for layer in view], 1).bfloat16()


class Memory(nn.Module):
    """It is filled before the first step, and no gradient changes it. Rows that are not needed stay 0."""

    def __init__(self) -> None:
        super().__init__()
        self.mean, self.deviation = nn.Parameter(torch.zeros(FEATURES)), nn.Parameter(torch.ones(FEATURES))
        self.cells = nn.Parameter(torch.zeros(EXAMPLE_CELLS, LAYER_WIDTH))  # the last layer, of unit length
        self.names = nn.Parameter(torch.zeros(NAMES, TEXT_WIDTH))
        self.counts = nn.Parameter(torch.zeros(NAMES))  # of the regions that bear each name, from the largest down
        self.requires_grad_(False)

    def take_in(self, features: Tensor, names: Tensor, counts: Tensor) -> None:
        """(N, FEATURES) cells in random order, and (K, TEXT_WIDTH) names with their (K,) counts.

        What it holds from an earlier training stays, as far as there is room for both.
        """
        earlier = self.cells[self.cells.any(1)]
        if not len(earlier):
            self.mean.copy_(features.mean(0))
            self.deviation.copy_(features.std(0) + 0.1)
        cells = self._meanings(features)[: max(EXAMPLE_CELLS // 2, EXAMPLE_CELLS - len(earlier))]
        cells = torch.cat([cells, earlier])[:EXAMPLE_CELLS]
        self.cells[: len(cells)] = cells

        same = names @ self.names.T > SAME_NAME
        counts = torch.cat([self.counts + counts @ same.float(), counts * ~same.any(1)])
        commonest = counts.argsort(descending=True, stable=True)[:NAMES]
        self.names.copy_(torch.cat([self.names, names])[commonest])
        self.counts.copy_(counts[commonest])

    def known_names(self) -> tuple[Tensor, Tensor]:
        """(K, TEXT_WIDTH), and each one's (K,) share of the regions."""
        known = self.counts > 0
        return self.names[known], normalize(self.counts[known], p=1, dim=0)

    def is_familiar(self, features: Tensor) -> bool:
        """Whether a photo's (CELLS², FEATURES) are like those of the training photos."""
        return bool((self._meanings(features[::5].float()) @ self.cells.T).amax(1).mean() > FAMILIAR_PHOTO)

    def nearest_names(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        """For (K, TEXT_WIDTH) texts: how near each is to a name, from 0 to 1, and that name's share of the regions."""
        names, shares = self.known_names()
        cosines, nearest = (texts @ names.T).max(1)
        return ((cosines - NEW_TEXT) / (KNOWN_TEXT - NEW_TEXT)).clamp(0, 1), shares[nearest]

    def _meanings(self, features: Tensor) -> Tensor:
        return normalize((features - self.mean)[:, -LAYER_WIDTH:])

"""The steps in order, from a photo's features to its regions at any level of detail."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from detecture.model.networks.pixels import enlarged

from .features import CellFeatures
from .merging import ENOUGH, Evidence, merge
from .outlines import Outliner, in_each_cell, masks_of, without_specks
from .pieces import cosines_of, cut, likenesses

MOST_REGIONS = 32
LEAST_PIECE = 0.0012  # a share of the photo
# Each at the details 0, 0.5 and 1.
PIECES = 16, 16, 48
STRICTNESS = ENOUGH - 3.5, ENOUGH, ENOUGH + 3.5  # the score at which merging stops
LEAST_REGION = 0.03, 0.01, LEAST_PIECE


class Splitter:
    """What all levels of one photo share."""

    def __init__(self, photo: np.ndarray, features: CellFeatures) -> None:
        self.features, self.outliner = features, Outliner(photo, features.fine)
        self.cells, self.grid = features.joined(), features.meaning.shape[1:]
        self.sampled = self.cells[features.sample()]
        self.cosines = cosines_of(self.sampled)

    def regions(self, k: int | None, detail: float) -> Tensor:
        """(K, H, W) masks on the fine grid: `k` of them if the photo allows it, or as many as differ at this detail."""
        count, enough, least = (np.interp(detail, (0, 0.5, 1), at) for at in (PIECES, STRICTNESS, LEAST_REGION))
        pieces = self.pieces(max(PIECES[1], 2 * k) if k else round(count), k or 1)
        members = merge(self.evidence(pieces), k or 1, k or MOST_REGIONS, enough)
        return self.outlined(pieces, torch.from_numpy(members).float(), LEAST_PIECE if k else least, k or 1)

    def pieces(self, count: int, least_count: int) -> Tensor:
        """(n, H, W) masks. They are cut among the sampled cells, and every cell joins the one most like it."""
        logits = likenesses(cut(self.cosines, count) @ self.sampled, self.cells)
        return self.outliner.masks(
            masks_of(logits.max(0).indices.view(self.grid), len(logits)), LEAST_PIECE, least_count
        )

    def evidence(self, pieces: Tensor) -> Evidence:
        return Evidence.of(in_each_cell(pieces), self.features, self.cosines, in_each_cell(self.outliner.edges.lab))

    def outlined(self, pieces: Tensor, members: Tensor, least_area: float, least_count: int) -> Tensor:
        """(regions, n) members -> masks. A point leans both to the pieces that it lies near and to those it is like."""
        logits = likenesses(in_each_cell(pieces) ** 2 @ self.cells, self.cells).view(-1, *self.grid)
        alike, near = (
            torch.tensordot(members, one, 1) for one in (enlarged(logits, pieces.shape[1:]).softmax(0), pieces)
        )
        shares = (alike + avg_pool2d(near, 7, 1, 3, count_include_pad=False)) / 2
        masks = self.outliner.masks(shares, least_area, least_count)
        return without_specks(masks if len(masks) >= least_count else near)

"""From many pieces to a few regions, by merging the likeliest pair again and again."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from detecture.model.networks.patches import Patches

# What counts towards a pair's score, beside the cosine of their meanings. Tuned as docs/clustering.md says.
GRAIN, KINSHIP, SMALL = 0.25, 0.1, 0.16
ENOUGH = 0.72  # with no count given, merging stops when no pair scores this
COMMON = 0.3  # the share of the photo's mean feature that is taken from each piece's


class Pairs(NamedTuple):
    """(n, n) sums over all pairs of pieces, so that those of merged pieces are sums of these."""

    meaning: np.ndarray  # products of summed features
    grain: np.ndarray
    kinship: np.ndarray  # nearly identical patches, wherever they lie

    def scores(self, areas: np.ndarray) -> np.ndarray:
        """(n, n): how much speaks for each pair being one region. `areas` are shares of the photo."""
        kin = self.kinship / (self.kinship.sum(1) + 1e-12)
        scores = (
            _cosines(self.meaning)
            + GRAIN * _cosines(self.grain)
            + KINSHIP * np.log(np.maximum(kin + kin.T, 3e-4))  # what the pair adds to a normalised cut
            + SMALL * np.log(1 / areas + 1 / areas[:, None])
        )
        np.fill_diagonal(scores, -np.inf)
        return scores


def pairs_of(patches: Patches, cosines: Tensor, shares: Tensor) -> Pairs:
    """`cosines` (N, N) compares patches, and `shares` (n, N) says how much of each lies in each piece."""
    meaning, grain = (shares @ (part - COMMON * part.mean(0)) for part in (patches.meaning, patches.grain))
    kinship = shares @ ((cosines - 1) / 0.1).exp().fill_diagonal_(0) @ shares.T
    return Pairs((meaning @ meaning.T).numpy(), (grain @ grain.T).numpy(), kinship.numpy())


def merge(pairs: Pairs, areas: np.ndarray, k: int | None) -> np.ndarray:
    """(regions, n): 1 where a piece belongs to a region. There are `k`, or as many as are too unlike to merge."""
    members = np.eye(len(areas), dtype=np.float32)
    while len(members) > (k or 1):
        scores = Pairs(*(members @ sums @ members.T for sums in pairs)).scores(members @ areas)
        if not k and scores.max() < ENOUGH:
            break
        first, second = np.unravel_index(scores.argmax(), scores.shape)
        members[first] += members[second]
        members = np.delete(members, second, 0)
    return members


def _cosines(products: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(products.diagonal())
    return products / lengths / lengths[:, None]

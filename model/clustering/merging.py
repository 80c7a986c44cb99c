"""Step 3: from many pieces to a few regions, by merging the likeliest pair again and again."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from detecture.model.networks.patches import CELLS

from .features import CellFeatures
from .pieces import cosines_of


class Signs(NamedTuple):
    """(n, n) logarithms: what is measured of each pair of regions."""

    kinship: np.ndarray  # how many of the cells most like those of one lie in the other
    meaning_gap: np.ndarray  # the squared distance of their mean meanings
    border: np.ndarray  # how much the surface changes where they meet
    pattern_separation: np.ndarray  # the gap between their patterns, against how much each varies within itself
    colour_separation: np.ndarray  # the same for their colours
    colour_gap: np.ndarray  # speaks for merging, as light and shade explain some of the other gaps
    smallness: np.ndarray


# A pair's score is the weighted sum of its signs, in their order. Tuned as docs/clustering.md says.
WEIGHTS = np.array([0.75, -0.5, -1.7, -0.6, -1.4, 0.7, 0.65])
CROWDING, CROWD = 1.7, 5  # added for each e-fold of the number of regions, up to that number
ENOUGH = 4.0  # at the usual detail, merging stops when no pair scores this
KIN = 0.1  # two cells whose cosine is this much lower are e times less akin
STEP = 2  # cells across a border


class Evidence(NamedTuple):
    """Sums over the N sampled cells of n pieces, so that those of merged pieces are sums of these."""

    shares: np.ndarray  # (n, N): how much of each cell lies in each piece
    colours: np.ndarray  # (N, 3) CIELAB
    patterns: np.ndarray  # (N, n): each cell's product with each piece's summed pattern
    pairs: np.ndarray  # (6, n, n): two kinships, two products of summed features, and `_borders`

    @classmethod
    def of(cls, shares: Tensor, features: CellFeatures, cosines: Tensor, colours: Tensor) -> Self:
        """For (n, h · w) shares and (3, h · w) colours of all cells, and the (N, N) cosines of the sampled ones."""
        sample, parts = features.sample(), (features.meaning, features.surface, features.pattern)
        meaning, surface, pattern = (maps.flatten(1).T[sample] for maps in parts)
        shares = shares[:, sample] + 1e-4  # a thin piece may miss every sampled cell
        inner = shares**2  # a cell on an outline is typical of neither side
        kinships = (((one - 1) / KIN).exp_().fill_diagonal_(0) for one in (cosines, cosines_of(meaning)))
        totals = (inner @ one for one in (meaning, surface))
        pairs = torch.stack(
            [
                *(shares @ one @ shares.T for one in kinships),
                *(one @ one.T for one in totals),
                *_borders(inner, surface),
            ]
        )
        return cls(*(one.double().numpy() for one in (shares, colours.T[sample], pattern @ (inner @ pattern).T, pairs)))

    def signs(self, members: np.ndarray) -> Signs:
        """`members` is (regions, n): 1 where a piece belongs to a region."""
        shares, inner = members @ self.shares, members @ self.shares**2
        areas, sizes = shares.sum(1), inner.sum(1)
        kin, kin_of_meaning, meanings, surfaces, change, length = members @ self.pairs @ members.T
        meaning_gaps, surface_gaps = (_gaps(one / np.outer(sizes, sizes)) for one in (meanings, surfaces))
        colours, squares = (shares @ one / areas[:, None] for one in (self.colours, self.colours**2))
        colour_gaps, spreads = _gaps(colours @ colours.T), (squares - colours**2).sum(1) + 5
        return Signs(
            _kinship(kin) + _kinship(kin_of_meaning),
            np.log(meaning_gaps),
            np.log((change + surface_gaps) / (length + 2)),  # the gap stands in where they do not meet
            _separation(inner / sizes[:, None], self.patterns @ members.T / sizes),
            np.log1p(colour_gaps / 4 / (spreads + spreads[:, None])),
            np.log(3 + np.sqrt(colour_gaps)),
            np.log(areas.sum() * (1 / areas + 1 / areas[:, None])),
        )


def merge(evidence: Evidence, fewest: int, most: int, enough: float) -> np.ndarray:
    """(regions, n) members. Between `most` and `fewest`, merging stops when no pair scores `enough`."""
    members = np.eye(len(evidence.shares))
    while len(members) > fewest:
        scores = np.tensordot(WEIGHTS, evidence.signs(members), 1) + CROWDING * np.log(min(len(members), CROWD))
        np.fill_diagonal(scores, -np.inf)
        if len(members) <= most and scores.max() < enough:
            break
        first, second = np.unravel_index(scores.argmax(), scores.shape)
        members[first] += members[second]
        members = np.delete(members, second, 0)
    return members


def _borders(shares: Tensor, surface: Tensor) -> list[Tensor]:
    """Two (n, n) sums over pairs of cells a `STEP` apart: of their cosine distances, and of 1."""
    places = torch.arange(CELLS**2).view(CELLS, CELLS)
    one, other = (torch.cat([places[part], places.T[part]]).flatten() for part in (slice(STEP, None), slice(-STEP)))
    change = (surface[one] - surface[other]).square_().sum(1) / 2
    sums = [(shares[:, one] * weight) @ shares[:, other].T for weight in (change, 1)]
    return [total + total.T for total in sums]


def _kinship(sums: np.ndarray) -> np.ndarray:
    """What each pair adds to a normalised cut."""
    shares = sums / (sums.sum(1) + 1e-12)
    return np.log(shares + shares.T + 3e-4)


def _separation(weights: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Fisher's ratio along the line between two means. Each of (n, N) `weights` sums to 1, and `products` (N, n)
    are those of the cells with the means."""
    means, own = weights @ products, weights * products.T
    squares = (own * products.T).sum(1, keepdims=True) - 2 * own @ products + weights @ products**2
    spreads = squares - (means.diagonal()[:, None] - means) ** 2  # of the row's cells, along its line to the column
    return np.log((_gaps(means) ** 2 / np.maximum(spreads + spreads.T, 1e-12)).clip(0.3, 300))


def _gaps(products: np.ndarray) -> np.ndarray:
    """The squared distances of vectors, from their (n, n) products."""
    return np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 1e-5)

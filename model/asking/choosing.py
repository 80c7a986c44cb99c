"""Which text each piece goes to, if any. Scores are logits; lane 0 is the dustbin. docs/asking.md gives the tuning."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from .pieces import Pieces

SHARPNESS, RIVALS_SHARPNESS = 2.0, 1.17  # of a piece's fit with a text and a rival, in units of the rivals' spread
DUSTBIN = -3.0  # its score, where one text is asked for and only rivals that are unlike it fit
BY_STRANGERS = 1.5  # how much the dustbin's score follows the share of those rivals
BY_COUNT, MANY = 1.75, 4  # the more textures are found, up to so many, the less of a photo is none of them
UNLIKE = 0.23  # a rival is no other word for a text, if their cosine is below this share of the nearest rival's
PRESENCE = 1.5  # the higher, the less it takes for a text to count as found
FIRST_PULL, SECOND_PULL = 6.0, 18.0  # of a piece's neighbours, before and after absent texts are ruled out


class Standings(NamedTuple):
    scores: Tensor  # (P, 1 + K)
    leads: Tensor  # (P, K): how far each text is ahead of all other lanes, by the piece's own vector


def choose(pieces: Pieces, texts: Tensor, rivals: Tensor, penalties: Tensor) -> Standings:
    """For (K, C) texts and (R, C) rivals. The (P, K) penalties are taken from the texts' scores.

    Texts that win nothing are left out and the rest choose again, so that absent textures do not change the others.
    """
    standings = _contest(pieces, texts, rivals, penalties)
    found = torch.isin(torch.arange(1, len(texts) + 1), standings.scores.argmax(1))
    if found.all() or not found.any():
        return standings
    again = choose(pieces, texts[found], rivals, penalties[:, found])
    scores = torch.full_like(standings.scores, -1e4)
    scores[:, pad(found, (1, 0), value=True)], standings.leads[:, found] = again
    return Standings(scores, standings.leads)


def _contest(pieces: Pieces, texts: Tensor, rivals: Tensor, penalties: Tensor) -> Standings:
    rival_fits = pieces.vectors @ rivals.T
    spreads = rival_fits.std(1, keepdim=True) + 1e-5
    rival_fits = RIVALS_SHARPNESS * rival_fits / spreads
    fits = SHARPNESS * pieces.vectors @ texts.T / spreads - rival_fits.logsumexp(1, keepdim=True) - penalties
    cosines = rivals @ texts.T
    likeness = (cosines / cosines.amax(0).clamp(min=0.1)).amax(1, keepdim=True)  # a long text is far from every rival
    strangers = torch.sigmoid(16 * (UNLIKE - likeness))
    dustbin = (
        DUSTBIN
        + BY_STRANGERS * (rival_fits.softmax(1) @ strangers + 1e-6).log()
        - BY_COUNT * math.log(min(len(texts), MANY))
    )
    scores = torch.cat([dustbin, fits], 1)
    leads = scores.softmax(1).logit(1e-4)[:, 1:]
    shares = _pulled(scores, scores.softmax(1), pieces, FIRST_PULL)
    scores = scores + pad(_presence(shares[:, 1:] * pieces.areas[:, None], leads), (1, 0))
    return Standings(scores + SECOND_PULL * pieces.neighbours @ _pulled(scores, shares, pieces, SECOND_PULL), leads)


def confidences(won: Tensor, leads: Tensor) -> Tensor:
    """(K,) from 0 to 1: the odds of being mostly right rise with a text's lead in the (P, K) areas that it won."""
    return torch.sigmoid(0.44 * _mean(leads, won))


def _pulled(scores: Tensor, shares: Tensor, pieces: Pieces, pull: float) -> Tensor:
    """(P, lanes) shares, after each piece has twice been drawn towards what its neighbours hold."""
    for _ in range(2):
        shares = (scores + pull * pieces.neighbours @ shares).softmax(1)
    return shares


def _presence(won: Tensor, leads: Tensor) -> Tensor:
    """(K,), at most 0. An absent texture wins little, and that narrowly, so such a text is marked down everywhere."""
    return 4.3 * logsigmoid(PRESENCE + 2.75 * _mean(leads, won) + 2.9 * (won.sum(0) + 1e-3).log())


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * (weights + 1e-7)).sum(0) / (weights + 1e-7).sum(0)

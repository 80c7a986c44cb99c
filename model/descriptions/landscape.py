"""The map of descriptions: like ones lie close together."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.manifold import TSNE

from detecture.model.pages import filled_page

from .reading import Said
from .variety import Variety

NEIGHBOURS = 25
EXAMPLES = 6
FEWEST_FOR_NEIGHBOURS = 12  # fewer are laid out along their two main axes


class Dot(NamedTuple):
    """One text of one folder."""

    folder: int  # its place among the folders
    text: str
    times: int  # that it was said
    scene: str  # one of those in which it was
    x: float  # from 0 to 1
    y: float


def dots_of(said: Sequence[Sequence[Said]], embeddings: Sequence[np.ndarray]) -> list[Dot]:
    """From each folder's descriptions and their (N, C) embeddings. A text has one place, whichever folders have it."""
    rows = {
        one.look: row for some, own in zip(said, embeddings, strict=True) for one, row in zip(some, own, strict=True)
    }
    places = dict(zip(rows, _laid_out(np.stack(list(rows.values()))).tolist(), strict=True))
    dots = []
    for folder, some in enumerate(said):
        scenes = {one.look: one.scene for one in some}
        counts = Counter(one.look for one in some)
        dots += [Dot(folder, text, times, scenes[text], *places[text]) for text, times in counts.items()]
    return dots


def render_page(varieties: Sequence[Variety], dots: Sequence[Dot]) -> str:
    largest_first = sorted(dots, key=lambda dot: -dot.times)
    return filled_page(__package__, varieties=varieties, dots=largest_first, examples=_far_apart(largest_first))


def _laid_out(embeddings: np.ndarray) -> np.ndarray:
    """(N, C) -> (N, 2), from 0 to 1."""
    if len(embeddings) >= FEWEST_FOR_NEIGHBOURS:
        perplexity = min(NEIGHBOURS, len(embeddings) / 3)
        places = TSNE(perplexity=perplexity, metric="cosine", max_iter=500, random_state=0).fit_transform(embeddings)
    else:
        centred = embeddings - embeddings.mean(0)
        places = centred @ np.linalg.svd(centred)[2][:2].T
    middle = (places.min(0) + places.max(0)) / 2
    return 0.5 + (places - middle) / np.maximum(np.ptp(places, axis=0), 1e-3)


def _far_apart(dots: Sequence[Dot]) -> list[Dot]:
    """The first dot, and then each time the one that is farthest from those taken."""
    places, taken = np.array([(dot.x, dot.y) for dot in dots]), [0]
    while len(taken) < EXAMPLES:
        gaps = np.linalg.norm(places[:, None] - places[taken], axis=2).min(1)
        if not gaps.any():
            break
        taken.append(int(gaps.argmax()))
    return sorted((dots[index] for index in taken), key=lambda dot: dot.y)

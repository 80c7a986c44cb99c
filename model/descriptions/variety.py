"""How varied a set of descriptions is."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from detecture.schemas.base import Record

from .reading import Said

COMMONEST = 8
_JOINING_WORDS = {"texture", "of", "and", "with", "a", "an", "the", "in", "on", "to"}


class Variety(Record):
    """Positions count in `mean_words` and `repeating_positions` only: they say nothing of a texture."""

    folder: str
    annotators: dict[str, int]  # how many descriptions each wrote
    scenes: int
    descriptions: int
    distinct: int
    names: int  # distinct ones
    words: int  # distinct ones
    mean_words: float
    repeating_positions: int  # scenes in which two regions have the same position
    commonest_words: dict[str, float]  # the share of the descriptions that each is in
    spread: float  # the mean cosine distance between two descriptions
    effective: float  # the Vendi score: how many wholly unlike descriptions would be as varied


def measure_variety(folder: str, said: Sequence[Said], embeddings: np.ndarray) -> Variety:
    """The (N, C) unit embeddings may be those of a sample of what was said."""
    words = Counter(word for one in said for word in sorted(_words(one.look)))
    places = Counter((one.scene, one.position.casefold()) for one in said if one.position)
    return Variety(
        folder=folder,
        annotators=Counter(one.annotator for one in said),
        scenes=len({one.scene for one in said}),
        descriptions=len(said),
        distinct=len({one.look.casefold() for one in said}),
        names=len({one.name.casefold() for one in said if one.name}),
        words=len(words),
        mean_words=sum(len(one.text.split()) for one in said) / len(said),
        repeating_positions=len({scene for (scene, _), count in places.items() if count > 1}),
        commonest_words={word: count / len(said) for word, count in words.most_common(COMMONEST)},
        spread=spread(embeddings),
        effective=effective_count(embeddings),
    )


def spread(embeddings: np.ndarray) -> float:
    count, total = len(embeddings), embeddings.sum(0, dtype=float)
    return max(0.0, 1 - (total @ total - count) / (count * (count - 1))) if count > 1 else 0.0


def effective_count(embeddings: np.ndarray) -> float:
    """The exponential of the entropy of the similarities' eigenvalues."""
    shares = np.linalg.eigvalsh(embeddings.T.astype(float) @ embeddings / len(embeddings)).clip(1e-12)
    return float(np.exp(-shares @ np.log(shares)))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w[\w'-]*", text.casefold())) - _JOINING_WORDS

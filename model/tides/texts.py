"""The texts that a photo is scored against: the classes, the background, and other things that it may show."""

import tomllib
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from torch import Tensor

from .encoders import DualEncoder
from .settings import Settings

WORDS = tomllib.loads(Path(__file__).with_name("rivals.toml").read_text("utf-8"))
KINDS: dict[str, list[str]] = {name: kinds for names, kinds in WORDS["kinds"].items() for name in names.split(", ")}
ALIASES = {name: words for names, words in WORDS["aliases"].items() for name in names.split(", ")}
SYNONYM = 0.94  # the cosine from which two texts are taken for words for one thing


class Texts(NamedTuple):
    """T things: the K classes, the background, and then the rivals. A thing may have several words."""

    embeddings: Tensor  # (words, D)
    starts: list[int]  # (T,): the row at which each thing's words start
    members: np.ndarray  # (K, T) bool: the things that count as a class, which are itself and its kinds


def texts_for(classes: list[str], encoder: DualEncoder, settings: Settings) -> Texts:
    def embedded(words: Iterable[str]) -> Tensor:
        return encoder.embed([settings.template.replace("{}", word) for word in words])

    names = [name.lower() for name in classes]
    if not settings.rivals:
        count = len(names) + 1
        return Texts(embedded([*names, "background"]), list(range(count)), np.eye(len(names), count, dtype=bool))

    rivals, asked = WORDS["surfaces"] + WORDS["objects"], embedded(names)
    synonyms = asked @ embedded(rivals).T >= SYNONYM  # (K, rivals)
    # A rival that is another word for a class is left out, and that class stands in for it.
    meanings = [{name, *compress(rivals, row)} for name, row in zip(names, synonyms.tolist(), strict=True)]
    others = list(compress(rivals, (~synonyms.any(0)).tolist()))
    things = [*meanings, set(), *({rival} for rival in others)]

    known = [*rivals, *KINDS]
    nearest = (asked @ embedded(known).T).max(1)
    members, groups = np.eye(len(names), len(things), dtype=bool), []
    for number, name in enumerate(names):
        near = known[nearest.indices[number]] if nearest.values[number] >= SYNONYM else name
        listed = next((one for one in (name, name.removesuffix("s")) if one in known), near)
        kinds = set(kinds_of(listed))
        members[number] |= [bool(kinds & thing) for thing in things]
        groups.append([name, *ALIASES.get(name, ALIASES.get(listed, ()))])
    groups += [[word] for word in ("background", *others)]
    return Texts(embedded(chain(*groups)), [0, *accumulate(map(len, groups[:-1]))], members)


def kinds_of(name: str) -> Iterator[str]:
    """All that a broad class takes in, such as "motor vehicle" and "bus" for "vehicle". Any other class has none."""
    for kind in KINDS.get(name, ()):
        yield kind
        yield from kinds_of(kind)

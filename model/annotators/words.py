"""The vocabulary and SigLIP's embeddings of it. Run as a module, it computes them anew from `vocabulary.toml`."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from detecture.miner.classes import Kind
from detecture.schemas.files import atomic

# They ship with the package: computing them takes as long as describing hundreds of photos.
EMBEDDINGS = Path(__file__).with_name("vocabulary.npz")
Prompts = tuple[str, ...]  # ways to say one word, whose embeddings are averaged


class WordList:
    """Words that compete for one place in a description."""

    def __init__(self, prompts: Mapping[str, Prompts], shipped: bool = True) -> None:
        self.words, self.prompts, self.shipped = list(prompts), list(prompts.values()), shipped

    def fits(self, seen: np.ndarray) -> np.ndarray:
        """(..., C) image embeddings -> (..., words): SigLIP's logits, less their common bias."""
        return 100 * seen @ self._embeddings.T

    def best(self, seen: np.ndarray) -> tuple[str, float]:
        """The word that fits a (C,) image embedding best, and how well."""
        fits = self.fits(seen)
        return self.words[fits.argmax()], float(fits.max())

    @cached_property
    def _embeddings(self) -> np.ndarray:
        return np.stack([stored_embeddings()[one] for one in self.prompts]) if self.shipped else embed(self.prompts)


class Group(NamedTuple):
    kind: Kind | None
    names: list[str]
    classes: set[str]  # last words of the class names that belong to it
    patterns: WordList | None  # its own
    feels: WordList
    in_scenes: bool  # whether scenes are commonly made of it


def name_prompts(names: Sequence[str]) -> dict[str, Prompts]:
    return {name: (f"a photo of {name}", f"a close-up of the {name} in the scene") for name in names}


def group_of_class(name: str) -> Group | None:
    """By the last word of a class's name."""
    word = name.casefold().rpartition(" ")[2]
    return next((group for group in GROUPS if word in group.classes), None)


def embed(words: Sequence[Prompts]) -> np.ndarray:
    """(words, C), of unit length."""
    from detecture.model.networks.texts import embed_texts  # only a user's own names need it

    rows = embed_texts([prompt for prompts in words for prompt in prompts], torch.device("cpu"))
    means = np.stack([part.mean(0).numpy() for part in rows.split([len(prompts) for prompts in words])])
    return means / np.linalg.norm(means, axis=1, keepdims=True)


@cache
def stored_embeddings() -> dict[Prompts, np.ndarray]:
    with np.load(EMBEDDINGS) as stored:
        keys = (tuple(key.split("|")) for key in stored["prompts"].tolist())
        return dict(zip(keys, stored["embeddings"].astype(np.float32), strict=True))


def _adjectives(words: list[str]) -> WordList:
    return WordList({word: (f"a photo of a {word} texture", f"a {word} surface") for word in words})


def _group(fields: dict[str, Any]) -> Group:
    patterns = {word: (f"a photo of {word} {fields['noun']}",) for word in fields.get("patterns", ())}
    classes = {name.split()[-1] for name in fields["names"]} | set(fields.get("classes", ()))
    kind = Kind[fields["kind"].upper()] if "kind" in fields else None
    own, feels = WordList(patterns) if patterns else None, _adjectives(fields.get("feels", _FILE["feels"]))
    return Group(kind, fields["names"], classes, own, feels, fields.get("in_scenes", False))


_FILE = tomllib.loads(EMBEDDINGS.with_suffix(".toml").read_text("utf-8"))
GROUPS = [_group(fields) for fields in _FILE["groups"].values()]
GROUP_OF = {name: group for group in GROUPS for name in group.names}
NAMES = WordList(name_prompts(list(GROUP_OF)))
FROM_ABOVE = WordList(
    {name: (f"a satellite image of {name}", f"{name} seen from above") for name in _FILE["from_above"]["names"]}
)
AERIAL, MICROSCOPE = (WordList({text: (text,) for text in _FILE["views"][view]}) for view in ("aerial", "microscope"))
COLOURS, FEELS = _adjectives(_FILE["colours"]), _adjectives(_FILE["feels"])
ALSO_CALLED: dict[str, list[str]] = _FILE["also_called"]
MARKS = {word: marks for word, (marks, _) in _FILE["patterns"].items()}
PATTERNS = WordList(
    {
        word: (
            f"a photo of a {word} texture",
            f"{word} texture",
            f"a {word} pattern with {marks}",
            f"a close-up of {picture}",
        )
        for word, (marks, picture) in _FILE["patterns"].items()
    }
)
_LISTS = NAMES, FROM_ABOVE, AERIAL, MICROSCOPE, COLOURS, FEELS, PATTERNS
_OWN_LISTS = [words for group in GROUPS for words in (group.patterns, group.feels) if words]
ALL_PROMPTS = list(dict.fromkeys(prompts for words in (*_LISTS, *_OWN_LISTS) for prompts in words.prompts))

if __name__ == "__main__":
    with atomic(EMBEDDINGS) as file:
        np.savez_compressed(file, prompts=list(map("|".join, ALL_PROMPTS)), embeddings=embed(ALL_PROMPTS).astype("f2"))

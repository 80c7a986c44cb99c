"""The vocabulary and SigLIP's embeddings of it. Run as a module, it computes them anew from `vocabulary.toml`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from transformers import PreTrainedTokenizerFast, SiglipTextModel

from detecture.miner.classes import Kind
from detecture.model.networks.loading import SIGLIP, pretrained, unit
from detecture.schemas.files import atomic

# They ship with the package: computing them takes as long as describing dozens of photos.
EMBEDDINGS = Path(__file__).with_name("vocabulary.npz")
Prompts = tuple[str, ...]  # ways to say one word, whose embeddings are averaged


class Name(NamedTuple):
    text: str
    group: str
    kind: Kind
    patterns: dict[str, Prompts]  # those that can be said of it

    @property
    def prompts(self) -> Prompts:
        return f"a photo of {self.text}", f"a close-up of the {self.text} in the scene"


def _read_names() -> list[Name]:
    words = tomllib.loads(EMBEDDINGS.with_suffix(".toml").read_text("utf-8"))
    general: dict[str, Prompts] = {word: (f"a photo of a {word} texture",) for word in words["patterns"]}
    names = []
    for title, group in words["groups"].items():
        own: dict[str, Prompts] = {word: (f"a photo of {word} {group['noun']}",) for word in group.get("patterns", ())}
        names += [Name(text, title, Kind[group["kind"].upper()], own or general) for text in group["names"]]
    return names


NAMES = _read_names()
KINDS = np.array([name.kind for name in NAMES])
ALL_PROMPTS = list(dict.fromkeys(prompts for name in NAMES for prompts in (name.prompts, *name.patterns.values())))


def name_fits(seen: np.ndarray) -> np.ndarray:
    """(..., C) image embeddings -> (..., names): the dot product with each name."""
    return seen @ _embeddings([name.prompts for name in NAMES]).T


def best_pattern(seen: np.ndarray, name: Name) -> str:
    """The pattern of a name's group that fits a (C,) image embedding best."""
    return list(name.patterns)[(_embeddings(list(name.patterns.values())) @ seen).argmax()]


def embed(words: list[Prompts]) -> np.ndarray:
    """(words, C), of unit length."""
    tokenizer, model = pretrained(PreTrainedTokenizerFast, SIGLIP), pretrained(SiglipTextModel, SIGLIP)
    rows = []
    for prompts in words:
        # SigLIP learnt from texts padded to this length, and reads its summary from the last token.
        ids = tokenizer(list(prompts), padding="max_length", max_length=64, return_tensors="pt").input_ids
        with torch.inference_mode():
            rows.append(unit(model(ids).pooler_output).mean(0))
    return unit(torch.stack(rows)).numpy()


def _embeddings(words: list[Prompts]) -> np.ndarray:
    return np.stack([stored_embeddings()[prompts] for prompts in words])


@cache
def stored_embeddings() -> dict[Prompts, np.ndarray]:
    with np.load(EMBEDDINGS) as stored:
        keys = (tuple(key.split("|")) for key in stored["prompts"].tolist())
        return dict(zip(keys, stored["embeddings"].astype(np.float32), strict=True))


if __name__ == "__main__":
    with atomic(EMBEDDINGS) as file:
        np.savez_compressed(file, prompts=list(map("|".join, ALL_PROMPTS)), embeddings=embed(ALL_PROMPTS).astype("f2"))

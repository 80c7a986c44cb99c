"""The vocabulary, and how well SigLIP finds that its words fit the parts of a photo."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn.functional import normalize

from detecture.miner.cache import cache_folder
from detecture.miner.classes import Kind
from detecture.miner.progress import say
from detecture.model.backbones import SIGLIP, load_siglip
from detecture.schemas.files import atomic
from detecture.schemas.records import digest_of

_WORDS = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))
NAMES: list[str] = [name for names in _WORDS["names"].values() for name in names]
KINDS = np.array([Kind[kind.upper()] for kind, names in _WORDS["names"].items() for _ in names])  # of each name
PATTERNS: list[str] = _WORDS["patterns"]
_PROMPTS = [f"a photo of {name}" for name in NAMES] + [f"a photo of a {pattern} texture" for pattern in PATTERNS]


def patch_fits(photo: np.ndarray, device: torch.device) -> np.ndarray:
    """(H, W, 3) uint8 photo -> (h, w, names): the cosine between each name and each patch, seen in its scene."""
    vision = load_siglip(device)[0].vision_model
    tokens = _see(vision, [photo]).last_hidden_state[0]
    patches = vision.head(tokens[:, None])  # pooled one at a time, so that the photo's subject cannot take over
    side = vision.config.image_size // vision.config.patch_size
    return (_unit(patches) @ _word_embeddings(device)[: len(NAMES)].T).reshape(side, side, -1)


def picture_fits(pictures: Sequence[np.ndarray], device: torch.device) -> tuple[np.ndarray, np.ndarray]:
    """N pictures of any size -> the cosines (N, names) and (N, patterns)."""
    seen = _see(load_siglip(device)[0].vision_model, pictures).pooler_output
    fits = _unit(seen) @ _word_embeddings(device).T
    return fits[:, : len(NAMES)], fits[:, len(NAMES) :]


def _see(vision: Any, pictures: Sequence[np.ndarray]) -> Any:
    size = (vision.config.image_size,) * 2
    squares = np.stack([cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in pictures])
    pixels = torch.from_numpy(squares).permute(0, 3, 1, 2) / 127.5 - 1
    return vision(pixels.to(vision.device, vision.dtype))


@cache
def _word_embeddings(device: torch.device) -> np.ndarray:
    """(names + patterns, C). They take seconds to compute, so they are kept in the user's cache folder."""
    model, processor = load_siglip(device)
    path = cache_folder() / "vocabulary" / f"{digest_of(repr([SIGLIP, model.dtype, _PROMPTS]).encode())[:16]}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(path)
    say("Preparing the vocabulary; this happens once.")
    # SigLIP learnt from texts padded to this length, and reads its summary from the last token.
    ids = processor.tokenizer(_PROMPTS, padding="max_length", max_length=64, return_tensors="pt").input_ids
    embeddings = _unit(torch.cat([model.text_model(batch.to(device)).pooler_output for batch in ids.split(32)]))
    with suppress(OSError), atomic(path) as file:  # a cache that cannot be written costs only time
        np.save(file, embeddings)
    return embeddings


def _unit(embeddings: torch.Tensor) -> np.ndarray:
    return normalize(embeddings.float(), dim=-1).cpu().numpy()

"""Embeddings of texts. Loading a text tower takes longer than several photos do, so they stay in the user's cache."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from detecture.miner.support.cache import cache_folder
from detecture.miner.support.progress import say
from detecture.schemas.base import digest_of
from detecture.schemas.files import write_file

from .device import fast_dtype
from .encoders import HEAD_WIDTH, Tower
from .loading import SIGLIP, fetched, unit

TEXT_LENGTH = 64  # SigLIP learnt from texts padded to this length, and reads its summary from the last token
MANY_TEXTS = 64  # from here on, the wait is announced
DIGEST_LENGTH = 64


class TextTower(Tower):
    """SigLIP's, at the base size, without the seconds that transformers takes to import. A test holds the two equal."""

    LAYERS = 12

    def forward(self, ids: Tensor) -> Tensor:
        """(N, TEXT_LENGTH) -> (N, C)."""
        tokens = self.weights["embeddings.token_embedding.weight"][ids] + self.places(1, ids.shape[1])
        for name in (f"encoder.layers.{number}" for number in range(self.LAYERS)):
            seen = self.norm(f"{name}.layer_norm1", tokens)
            parts = (self.linear(f"{name}.self_attn.{one}_proj", seen) for one in "qkv")
            query, key, value = (part.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2) for part in parts)
            mixed = scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            tokens = tokens + self.linear(f"{name}.self_attn.out_proj", mixed)
            hidden = self.linear(f"{name}.mlp.fc1", self.norm(f"{name}.layer_norm2", tokens), gelu="tanh")
            tokens = tokens + self.linear(f"{name}.mlp.fc2", hidden)
        return self.linear("head", self.norm("final_layer_norm", tokens[:, -1]))

    def _places(self, height: int, width: int) -> Tensor:
        return self.weights["embeddings.position_embedding.weight"][None, :width]


def embed_texts(texts: Sequence[str], device: torch.device, model: str = SIGLIP) -> Tensor:
    """N texts -> (N, C), of unit length, by a SigLIP or SigLIP 2 of the Hub."""
    ids = torch.tensor([_tokenizer(model).encode(text.lower()).ids for text in texts])
    tower = f"{model} {fast_dtype(device)}".encode()
    return cached_embeddings(ids, tower, lambda some: _text_tower(model, device)(some.to(device))).to(device)


def cached_embeddings(ids: Tensor, tower: bytes, embed: Callable[[Tensor], Tensor]) -> Tensor:
    """(N, length) token ids -> (N, C), of unit length and on the CPU. `tower` tells one `embed` from all others.

    The key is the ids and not the text, so that what a faulty tokenizer led to is never taken for a sound one's.
    """
    paths = [cache_folder() / "texts" / digest_of(tower, row.numpy().tobytes())[:32] for row in ids]
    known = {path: row for path in paths if (row := _read(path)) is not None}
    missing = [number for number, path in enumerate(paths) if path not in known]
    if len(missing) > MANY_TEXTS:
        say(f"Embedding {len(missing):,} texts; this happens once.")
    for number in missing:  # one at a time, so that a text's embedding does not depend on its company
        known[paths[number]] = row = unit(embed(ids[number, None]))[0].cpu()
        _write(paths[number], row)
    return torch.stack([known[path] for path in paths])


def _read(path: Path) -> Tensor | None:
    """Nothing, if the file is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    digest, numbers = content[:DIGEST_LENGTH], content[DIGEST_LENGTH:]
    return torch.tensor(np.frombuffer(numbers, "<f4")) if digest == digest_of(numbers).encode() else None


def _write(path: Path, embedding: Tensor) -> None:
    numbers = embedding.numpy().astype("<f4").tobytes()
    with suppress(OSError):  # a full or read-only cache costs only time
        write_file(path, digest_of(numbers).encode() + numbers)


@cache
def _text_tower(model: str, device: torch.device) -> TextTower:
    return TextTower(model, ["text_model."], device)


@cache
def _tokenizer(model: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(fetched(model, "tokenizer.json")))
    padding = json.loads(fetched(model, "tokenizer_config.json").read_bytes())["pad_token"]
    tokenizer.enable_padding(pad_id=tokenizer.token_to_id(padding), length=TEXT_LENGTH)
    tokenizer.enable_truncation(TEXT_LENGTH)
    return tokenizer

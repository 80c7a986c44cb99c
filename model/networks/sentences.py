"""MiniLM's embeddings of sentences, in which like meanings lie close."""

from collections.abc import Sequence
from functools import cache
from itertools import batched

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from detecture.miner.support.progress import progress

from .encoders import Tower
from .loading import MINILM, fetched, unit

LONGEST, AT_ONCE = 128, 64  # tokens of a sentence, and sentences


class SentenceTower(Tower):
    """MiniLM, without the seconds that transformers takes to import. A test holds the two equal."""

    LAYERS, HEADS, EPSILON = 6, 12, 1e-12

    def forward(self, ids: Tensor, present: Tensor) -> Tensor:
        """(N, T) ids, and (N, T) that is False for padding -> (N, C): the sum over each sentence's tokens."""
        words = self.weights["embeddings.word_embeddings.weight"][ids]
        tokens = self.norm("embeddings.LayerNorm", words + self.places(1, ids.shape[1]))
        for name in (f"encoder.layer.{number}" for number in range(self.LAYERS)):
            parts = (self.linear(f"{name}.attention.self.{one}", tokens) for one in ("query", "key", "value"))
            query, key, value = (part.unflatten(2, (self.HEADS, -1)).transpose(1, 2) for part in parts)
            mixed = scaled_dot_product_attention(query, key, value, present[:, None, None]).transpose(1, 2).flatten(2)
            tokens = self._added(f"{name}.attention.output", tokens, mixed)
            hidden = self.linear(f"{name}.intermediate.dense", tokens, gelu="none")
            tokens = self._added(f"{name}.output", tokens, hidden)
        return (tokens * present[..., None]).sum(1)

    def _added(self, name: str, tokens: Tensor, change: Tensor) -> Tensor:
        return self.norm(f"{name}.LayerNorm", tokens + self.linear(f"{name}.dense", change))

    def _places(self, height: int, width: int) -> Tensor:
        first_sentence = self.weights["embeddings.token_type_embeddings.weight"][0]
        return self.weights["embeddings.position_embeddings.weight"][None, :width] + first_sentence


@torch.inference_mode()
def embed_sentences(sentences: Sequence[str], device: torch.device) -> np.ndarray:
    """N sentences -> (N, 384), of unit length. In float32, so that the figures are the same on every machine."""
    tokenizer, tower = _minilm(device)
    distinct = sorted(set(sentences), key=lambda text: (len(text), text))
    rows: dict[str, np.ndarray] = {}
    with progress("Embedding", len(distinct)) as advance:
        for batch in batched(distinct, AT_ONCE, strict=False):
            encoded = [(one.ids, one.attention_mask) for one in tokenizer.encode_batch(batch)]
            ids, present = torch.tensor(encoded, device=device).unbind(1)
            rows.update(zip(batch, unit(tower(ids, present.bool())).cpu().numpy(), strict=True))
            advance(len(batch))
    return np.stack([rows[sentence] for sentence in sentences])


@cache
def _minilm(device: torch.device) -> tuple[Tokenizer, SentenceTower]:
    tokenizer = Tokenizer.from_file(str(fetched(MINILM, "tokenizer.json")))
    tokenizer.enable_padding()  # to the longest of a batch, where the file says 128
    tokenizer.enable_truncation(LONGEST)
    return tokenizer, SentenceTower(MINILM, [""], device, torch.float32)

"""MiniLM's embeddings of sentences, in which like meanings lie close."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from detecture.miner.support.progress import progress

from .loading import MINILM, pretrained, unit

LONGEST, AT_ONCE = 128, 64  # tokens of a sentence, and sentences


@torch.inference_mode()
def embed_sentences(sentences: Sequence[str], device: torch.device) -> np.ndarray:
    """N sentences -> (N, 384), of unit length. In float32, so that the figures are the same on every machine."""
    tokenizer, network = _minilm(device)
    distinct = sorted(set(sentences), key=lambda text: (len(text), text))
    rows: dict[str, np.ndarray] = {}
    with progress("Embedding", len(distinct)) as advance:
        for start in range(0, len(distinct), AT_ONCE):
            batch = distinct[start : start + AT_ONCE]
            inputs = tokenizer(batch, padding=True, truncation=True, max_length=LONGEST, return_tensors="pt").to(device)
            sums = (network(**inputs).last_hidden_state * inputs.attention_mask[..., None]).sum(1)
            rows.update(zip(batch, unit(sums).cpu().numpy(), strict=True))
            advance(len(batch))
    return np.stack([rows[sentence] for sentence in sentences])


@cache
def _minilm(device: torch.device) -> tuple[Any, Any]:
    from transformers import BertModel, PreTrainedTokenizerFast

    return pretrained(PreTrainedTokenizerFast, MINILM), pretrained(BertModel, MINILM).to(device)

"""Dual encoders: how well texts fit a picture, and each of its patches."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedTokenizerFast
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from detecture.model.networks.loading import frozen, pretrained, unit
from detecture.model.networks.pixels import HALF, Statistics, normalised, squash
from detecture.model.networks.texts import cached_embeddings
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of

BATCH = 8
SURGERY_BLOCKS = 6


class DualEncoder(ABC):
    """Pictures are (h, w, 3) uint8 arrays of any size, and `texts` are K unit vectors from `embed`."""

    statistics: Statistics

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer

    def embed(self, prompts: Sequence[str]) -> Tensor:
        """(K, D) unit vectors. They take longer than a photo does, so they are kept in the user's cache."""
        weights = b"".join(one.flatten()[:16].float().cpu().numpy().tobytes() for one in self.model.parameters())
        # SigLIP learnt from texts padded to full length, and reads its summary from the last token.
        length = self.model.config.text_config.max_position_embeddings
        ids = self.tokenizer(
            list(prompts), padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        ).input_ids
        return cached_embeddings(ids, digest_of(weights).encode(), self._embed).to(self.model.device)

    def _embed(self, ids: Tensor) -> Tensor:
        return self.model.get_text_features(ids.to(self.model.device)).pooler_output

    def score_patches(self, pictures: Sequence[np.ndarray], texts: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """The (pictures, K) cosines, and the (pictures, side, side, K) scores of their patches."""
        squares = [squash(picture, self.model.config.vision_config.image_size) for picture in pictures]
        parts = [self._scores(batch, texts) for batch in normalised(squares, self.statistics, self.model).split(BATCH)]
        whole, patches = (torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True))
        side = round(patches.shape[1] ** 0.5)
        return whole, patches.reshape(len(pictures), side, side, -1)

    @abstractmethod
    def _scores(self, pixels: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, side, side) -> (B, K) and (B, patches, K)."""


class DenseSiglip(DualEncoder):
    """SigLIP has no class token: a head pools its patches. Given one patch alone, the head embeds that patch."""

    statistics = HALF

    def _scores(self, pixels: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.model.vision_model(pixels)
        tokens = seen.last_hidden_state
        patches = self.model.vision_model.head(tokens.flatten(0, 1)[:, None]).view(tokens.shape)
        return unit(seen.pooler_output) @ texts.T, unit(patches) @ texts.T


class ClipSurgery(DualEncoder):
    """CLIP with the dense features of CLIP Surgery (Li et al.)."""

    statistics = OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

    def _scores(self, pixels: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
        vision = self.model.vision_model
        blocks = vision.encoder.layers
        stream = vision.pre_layrnorm(vision.embeddings(pixels))
        for block in blocks[:-SURGERY_BLOCKS]:
            stream = block(stream, None)
        dense = stream  # a second stream, in which values attend to values and there is no MLP
        for block in blocks[-SURGERY_BLOCKS:]:
            attention = block.self_attn
            values = attention.v_proj(block.layer_norm1(stream)).unflatten(2, (attention.num_heads, -1)).transpose(1, 2)
            attended = scaled_dot_product_attention(values, values, values)
            dense = dense + attention.out_proj(attended.transpose(1, 2).flatten(2))
            stream = block(stream, None)
        tokens = torch.cat([stream[:, :1], dense[:, 1:]], dim=1)
        cosines = unit(self.model.visual_projection(vision.post_layernorm(tokens))) @ texts.T
        weighted = cosines[:, 1:] * (2 * cosines[:, :1]).softmax(dim=-1) * len(texts)
        return cosines[:, 0], weighted - weighted.mean(dim=-1, keepdim=True)  # less what all classes share


def load_encoder(name: str, device: torch.device) -> DualEncoder:
    kind = pretrained(AutoConfig, name).model_type
    if kind == "siglip":  # the generic tokenizer spares sentencepiece
        return DenseSiglip(frozen(AutoModel, name, device), pretrained(PreTrainedTokenizerFast, name))
    if kind == "clip":
        return ClipSurgery(frozen(AutoModel, name, device), pretrained(AutoTokenizer, name))
    raise DetectureError(f"{name} is a {kind} model. The encoder must be a SigLIP or a CLIP.")

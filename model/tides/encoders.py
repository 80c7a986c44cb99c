"""Dual encoders: how well texts fit a picture, and each of its patches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, scaled_dot_product_attention
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedTokenizerFast
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from detecture.model.backbones import frozen, pretrained
from detecture.schemas import DetectureError

BATCH = 8
SURGERY_BLOCKS = 6


class Encoder(ABC):
    """Pictures are (h, w, 3) uint8 arrays of any size, and `texts` are K unit vectors from `embed`."""

    mean: Sequence[float]
    deviation: Sequence[float]

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model, tokenizer

    def embed(self, prompts: Sequence[str]) -> Tensor:
        """(K, D) unit vectors."""
        # SigLIP learnt from texts padded to full length, and reads its summary from the last token.
        length = self.model.config.text_config.max_position_embeddings
        ids = self.tokenizer(
            list(prompts), padding="max_length", truncation=True, max_length=length, return_tensors="pt"
        ).input_ids.to(self.model.device)
        return _unit(torch.cat([self.model.get_text_features(batch).pooler_output for batch in ids.split(BATCH)]))

    def score_pictures(self, pictures: Sequence[np.ndarray], texts: Tensor) -> np.ndarray:
        """(pictures, K) cosines."""
        seen = [self.model.get_image_features(pixels).pooler_output for pixels in self._batches(pictures)]
        return (_unit(torch.cat(seen)) @ texts.T).cpu().numpy()

    def score_patches(self, pictures: Sequence[np.ndarray], texts: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """The (pictures, K) cosines, and the (pictures, side, side, K) scores of their patches."""
        parts = [self._scores(pixels, texts) for pixels in self._batches(pictures)]
        whole, patches = (torch.cat(part).cpu().numpy() for part in zip(*parts, strict=True))
        side = round(patches.shape[1] ** 0.5)
        return whole, patches.reshape(len(pictures), side, side, -1)

    @abstractmethod
    def _scores(self, pixels: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, side, side) -> (B, K) and (B, patches, K)."""

    def _batches(self, pictures: Sequence[np.ndarray]) -> Iterator[Tensor]:
        side = self.model.config.vision_config.image_size
        squares = torch.from_numpy(np.stack([resized(picture, side, side) for picture in pictures]))
        for batch in squares.split(BATCH):
            pixels = (batch / 255 - torch.tensor(self.mean)) / torch.tensor(self.deviation)
            yield pixels.permute(0, 3, 1, 2).to(self.model.device, self.model.dtype)


class Siglip(Encoder):
    """SigLIP has no class token: a head pools its patches. Given one patch alone, the head embeds that patch."""

    mean = deviation = (0.5, 0.5, 0.5)

    def _scores(self, pixels: Tensor, texts: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.model.vision_model(pixels)
        tokens = seen.last_hidden_state
        patches = self.model.vision_model.head(tokens.flatten(0, 1)[:, None]).view(tokens.shape)
        return _unit(seen.pooler_output) @ texts.T, _unit(patches) @ texts.T


class ClipSurgery(Encoder):
    """CLIP with the dense features of CLIP Surgery (Li et al.)."""

    mean, deviation = OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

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
        cosines = _unit(self.model.visual_projection(vision.post_layernorm(tokens))) @ texts.T
        weighted = cosines[:, 1:] * (2 * cosines[:, :1]).softmax(dim=-1) * len(texts)
        return cosines[:, 0], weighted - weighted.mean(dim=-1, keepdim=True)  # less what all classes share


def load_encoder(name: str, device: torch.device) -> Encoder:
    kind = pretrained(AutoConfig, name).model_type
    if kind == "siglip":  # the generic tokenizer spares sentencepiece
        return Siglip(frozen(AutoModel, name, device), pretrained(PreTrainedTokenizerFast, name))
    if kind == "clip":
        return ClipSurgery(frozen(AutoModel, name, device), pretrained(AutoTokenizer, name))
    raise DetectureError(f"{name} is a {kind} model. The encoder must be a SigLIP or a CLIP.")


def resized(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    shrinks = height * width < picture.shape[0] * picture.shape[1]
    return cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def _unit(embeddings: Tensor) -> Tensor:
    return normalize(embeddings.float(), dim=-1)

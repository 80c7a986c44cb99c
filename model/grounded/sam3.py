"""SAM 3, frozen: one prompt to a lane, and the paper's mask head on its pixel features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import Sam3Model

from detecture.model.networks.pixels import HALF, FeatureMaps, normalised


class Sam3WithText(Sam3Model):
    """SAM 3 without the parts that find instances. They are dropped before any weight is read."""

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        del self.geometry_encoder, self.detr_decoder, self.dot_product_scoring, self.vision_encoder.neck.fpn_layers[-1]
        del self.mask_decoder.mask_embedder, self.mask_decoder.instance_projection
        self.side: int = config.vision_config.backbone_config.image_size
        self.cells: int = self.side // config.vision_config.backbone_config.patch_size
        self.most_tokens: int = config.text_config.max_position_embeddings

    def trunk(self, square: np.ndarray) -> Tensor:
        """A squashed photo -> (C, h, w). The pyramid is five times as large and quick to make, so this is cached."""
        tokens = self.vision_encoder.backbone(normalised([square], HALF, self)).last_hidden_state[0]
        return tokens.T.reshape(-1, self.cells, self.cells).to(self.dtype)

    def lanes(self, trunk: Tensor, prompts: Tensor, present: Tensor | None = None) -> Tensor:
        """Pixel features (K, C, 4h, 4w) for K prompts of T tokens, (K, T, C). `present` (K, T) marks real tokens."""
        (*finer, coarse), (*_, places) = self.vision_encoder.neck(trunk[None])
        coarse, places = (level.expand(len(prompts), -1, -1, -1) for level in (coarse, places))
        fused = self.detr_encoder(
            vision_features=[coarse], text_features=prompts, vision_pos_embeds=[places], text_mask=present
        ).last_hidden_state
        decoder, mask = self.mask_decoder, None
        if present is not None:
            mask = torch.zeros_like(present, dtype=fused.dtype).masked_fill(~present, -torch.inf)[:, None, None]
        query = decoder.prompt_cross_attn_norm(fused)
        fused = fused + decoder.prompt_cross_attn(query=query, key=prompts, value=prompts, attention_mask=mask)[0]
        return decoder.pixel_decoder([*finer, fused.mT.reshape(coarse.shape)])

    def text_logits(self, square: np.ndarray, tokenizer: Any, descriptions: Sequence[str]) -> Tensor:
        """(K, 4h, 4w) from SAM 3's own text encoder and semantic head. It reads the first 32 tokens of each text."""
        text = tokenizer(
            list(descriptions), padding="max_length", max_length=self.most_tokens, truncation=True, return_tensors="pt"
        )
        ids, present = text["input_ids"].to(self.device), text["attention_mask"].to(self.device)
        prompts = self.get_text_features(input_ids=ids, attention_mask=present).pooler_output
        return self.mask_decoder.semantic_projection(self.lanes(self.trunk(square), prompts, present.bool()))[:, 0]


class Sam3WithoutText(Sam3WithText):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        del self.text_encoder


class MaskHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_mlp = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, width))
        self.pixel_head = nn.Conv2d(width, width, 1)

    def forward(self, prompts: Tensor, pixels: Tensor) -> Tensor:
        """(K, C) and (K, C, H, W) -> (K, H, W): MLP(prompt) · Conv(pixels), with the convolution put on the prompt."""
        queries = self.query_mlp(prompts)
        folded = (queries @ self.pixel_head.weight[:, :, 0, 0]).to(pixels.dtype)
        offsets = (queries * self.pixel_head.bias).sum(1)
        return torch.einsum("kc,kchw->khw", folded, pixels).float() + offsets[:, None, None]


class Sam3Decoder(nn.Module):
    """From the Bridge's output to logits. Only `head` is trained."""

    def __init__(self, sam: Sam3WithoutText) -> None:
        super().__init__()
        self.sam, self.side, self.width = sam.requires_grad_(False), sam.side, sam.text_projection.in_features
        self.head = MaskHead(sam.text_projection.out_features)

    def encode(self, square: np.ndarray) -> FeatureMaps:
        return {"trunk": self.sam.trunk(square)}

    def outlined(self, logits: Tensor, square: np.ndarray) -> Tensor:
        return logits  # SAM 3 draws its own outlines

    def forward(self, features: FeatureMaps, queries: Tensor) -> Tensor:
        """(K, width) -> (K, H, W)."""
        prompts = self.sam.text_projection(queries.to(self.sam.dtype))
        return self.head(prompts.float(), self.sam.lanes(features["trunk"], prompts[:, None]))

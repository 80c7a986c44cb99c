"""The picture encoders of DINOv2, SAM 2.1 and SigLIP, for inference alone, straight from their weights' files.

Importing transformers takes longer than splitting and describing several photos, and its SAM 2 computes each
attention twice. A test holds each result equal to the library's. Shapes: N pictures, T tokens, C channels.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from functools import cache
from itertools import product

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from .device import affine, fast_dtype, packed
from .loading import DINO, SAM2, fetched

HEAD_WIDTH = 64  # in DINOv2 and SigLIP


class Tower(nn.Module, ABC):
    """The tensors of a Hub model whose names start with one of `prefixes`, and the layers that are made of them."""

    EPSILON = 1e-6  # of its layer norms

    def __init__(
        self, name: str, prefixes: Sequence[str], device: torch.device, dtype: torch.dtype | None = None
    ) -> None:
        super().__init__()
        dtype = dtype or fast_dtype(device)
        with safe_open(fetched(name, "model.safetensors"), "pt") as file:
            self.weights = {
                key.removeprefix(prefix): file.get_tensor(key).to(device, dtype)
                for key, prefix in product(file.keys(), prefixes)
                if key.startswith(prefix)
            }
        self.places = cache(self._places)
        self.marker = nn.Parameter(torch.empty(0, device=device, dtype=dtype), False)  # for `normalised`

    @abstractmethod
    def _places(self, height: int, width: int) -> Tensor:
        """(h, w, C): what is added to each token for its place."""

    def layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, name: str, tokens: Tensor, gelu: str | None = None) -> Tensor:
        weight, bias = self.layer(name)
        if weight.ndim == 2 and not weight.is_mkldnn:
            weight = self.weights[f"{name}.weight"] = packed(weight)
        return affine(tokens, weight if weight.ndim == 2 else weight.flatten(1), bias, gelu)

    def norm(self, name: str, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *self.layer(name), eps=self.EPSILON)

    def patches(self, name: str, pixels: Tensor) -> Tensor:
        """(N, 3, H, W) -> (N, h, w, C)."""
        side = self.layer(name)[0].shape[-1]
        return self.linear(name, pixels.unfold(2, side, side).unfold(3, side, side).movedim(1, 3).flatten(3))


class DinoTower(Tower):
    PATCH = 14

    def forward(self, pixels: Tensor, layers: Collection[int]) -> list[Tensor]:
        """(N, 3, H, W) -> (N, h, w, C) after each of these layers, counted from 1. Later layers are not run."""
        patches = self.patches("embeddings.patch_embeddings.projection", pixels)
        first = self.weights["embeddings.cls_token"] + self.weights["embeddings.position_embeddings"][:, :1]
        placed = (patches + self.places(*patches.shape[1:3])).flatten(1, 2)
        tokens = torch.cat([first.expand(len(pixels), -1, -1), placed], 1)
        found = []
        for number in range(max(layers)):
            tokens = self._block(f"encoder.layer.{number}", tokens)
            if number + 1 in layers:
                found.append(self.norm("layernorm", tokens)[:, 1:].unflatten(1, patches.shape[1:3]))
        return found

    def _places(self, height: int, width: int) -> Tensor:
        return _stretched(self.weights["embeddings.position_embeddings"][0, 1:], (height, width))

    def _block(self, name: str, tokens: Tensor) -> Tensor:
        seen = self.norm(f"{name}.norm1", tokens)
        mixed = _attend([self.linear(f"{name}.attention.attention.{one}", seen) for one in ("query", "key", "value")])
        tokens.addcmul_(
            self.linear(f"{name}.attention.output.dense", mixed), self.weights[f"{name}.layer_scale1.lambda1"]
        )
        hidden = self.linear(f"{name}.mlp.fc1", self.norm(f"{name}.norm2", tokens), gelu="none")
        return tokens.addcmul_(self.linear(f"{name}.mlp.fc2", hidden), self.weights[f"{name}.layer_scale2.lambda1"])


class HieraTower(Tower):
    """SAM 2.1 tiny."""

    WINDOWS = ((8,), (8, 4), (4, 14, 0, 14, 0, 14, 0), (14, 7))  # of each stage's blocks; 0 is the whole picture
    HEAD_WIDTH = 96

    def forward(self, pixels: Tensor) -> list[Tensor]:
        """(N, 3, H, W), with sides that 32 divides -> (N, h, w, 256) maps at a 4th, an 8th and a 16th of that size."""
        tokens = functional.conv2d(pixels, *self.layer("backbone.patch_embed.projection"), 4, 3).movedim(1, 3)
        tokens = tokens + self.places(*tokens.shape[1:3])
        maps, number = [], 0
        for stage, windows in enumerate(self.WINDOWS):
            for window in windows:
                tokens, number = self._block(f"backbone.blocks.{number}", tokens, window), number + 1
            maps.append(self.linear(f"neck.convs.{3 - stage}", tokens))
        return [*maps[:2], maps[2] + maps[3].repeat_interleave(2, 1).repeat_interleave(2, 2)]

    def narrowed(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The two finer maps as the mask decoder reads them, with 32 and 64 channels."""
        return self.linear("s0", maps[0]), self.linear("s1", maps[1])

    def _places(self, height: int, width: int) -> Tensor:
        in_window = self.weights["backbone.pos_embed_window"][0].movedim(0, 2).tile(height // 8, width // 8, 1)
        return _stretched(self.weights["backbone.pos_embed"][0].flatten(1).T, (height, width)) + in_window

    def _block(self, name: str, tokens: Tensor, window: int) -> Tensor:
        """(N, h, w, C). A stage's first block halves the sides and doubles the channels."""
        seen, halves = self.norm(f"{name}.layer_norm1", tokens), f"{name}.proj.weight" in self.weights
        height, width = seen.shape[1:3]
        high, wide = window or height, window or width
        padded = functional.pad(seen, (0, 0, 0, -width % wide, 0, -height % high))
        windows = padded.unflatten(2, (-1, wide)).unflatten(1, (-1, high)).transpose(2, 3)  # (N, rows, columns, ...)
        query, key, value = self.linear(f"{name}.attn.qkv", windows.flatten(0, 2)).chunk(3, -1)
        if halves:
            tokens, query = _halved(self.linear(f"{name}.proj", seen)), _halved(query)
        mixed = _attend([part.flatten(1, 2) for part in (query, key, value)], self.HEAD_WIDTH)
        mixed = mixed.view(*windows.shape[:3], *query.shape[1:]).transpose(2, 3).flatten(3, 4).flatten(1, 2)
        tokens = tokens + self.linear(f"{name}.attn.proj", mixed[:, : tokens.shape[1], : tokens.shape[2]].contiguous())
        hidden = self.linear(f"{name}.mlp.proj_in", self.norm(f"{name}.layer_norm2", tokens), gelu="none")
        return tokens.add_(self.linear(f"{name}.mlp.proj_out", hidden))


class SiglipTower(Tower):
    PATCH, LAYERS = 16, 12

    def tokens(self, pixels: Tensor) -> Tensor:
        """(N, 3, H, W) -> (N, T, C), row by row."""
        patches = self.patches("embeddings.patch_embedding", pixels)
        tokens = (patches + self.places(*patches.shape[1:3])).flatten(1, 2)
        for name in (f"encoder.layers.{number}" for number in range(self.LAYERS)):
            seen = self.norm(f"{name}.layer_norm1", tokens)
            mixed = _attend([self.linear(f"{name}.self_attn.{one}_proj", seen) for one in "qkv"])
            tokens = self._fed(name, "layer_norm2", tokens + self.linear(f"{name}.self_attn.out_proj", mixed))
        return self.norm("post_layernorm", tokens)

    def pooled(self, tokens: Tensor, covers: Tensor) -> Tensor:
        """(T, C) tokens and (R, T) weights -> (R, C): the head attends to one region at a time."""
        probe = self._projected(self.weights["head.probe"][0], 0)
        query, key, value = (
            part.float().unflatten(1, (-1, HEAD_WIDTH))
            for part in (probe, *(self._projected(tokens, one) for one in (1, 2)))
        )
        logits = (query * key).sum(2) / HEAD_WIDTH**0.5 + covers.log().to(key)[..., None]  # (R, T, heads)
        mixed = torch.einsum("rth,thc->rhc", logits.softmax(1), value).flatten(1).to(tokens)
        return self._fed("head", "layernorm", self.linear("head.attention.out_proj", mixed))

    def each_pooled(self, tokens: Tensor) -> Tensor:
        """(..., C) -> (..., C): each token pooled alone."""
        return self._fed("head", "layernorm", self.linear("head.attention.out_proj", self._projected(tokens, 2)))

    def _places(self, height: int, width: int) -> Tensor:
        return _stretched(self.weights["embeddings.position_embedding.weight"], (height, width))

    def _projected(self, tokens: Tensor, part: int) -> Tensor:
        """The head's query (0), key (1) or value (2)."""
        weight, bias = (self.weights[f"head.attention.in_proj_{one}"].chunk(3)[part] for one in ("weight", "bias"))
        return functional.linear(tokens, weight, bias)

    def _fed(self, name: str, norm: str, tokens: Tensor) -> Tensor:
        hidden = self.linear(f"{name}.mlp.fc1", self.norm(f"{name}.{norm}", tokens), gelu="tanh")
        return tokens + self.linear(f"{name}.mlp.fc2", hidden)


@cache
def dino(device: torch.device) -> DinoTower:
    return DinoTower(DINO, [""], device)


@cache
def hiera(device: torch.device) -> HieraTower:
    return HieraTower(SAM2, ["vision_encoder.", "mask_decoder.conv_"], device)


@cache
def siglip(device: torch.device, name: str) -> SiglipTower:
    """SigLIP or SigLIP 2, at the base size."""
    return SiglipTower(name, ["vision_model."], device)


def _attend(parts: Sequence[Tensor], width: int = HEAD_WIDTH) -> Tensor:
    """The query, key and value are each (N, T, C), and fall into heads of this width."""
    query, key, value = parts
    if query.is_cpu and query.dtype == torch.bfloat16:  # only there is one head at a time faster than the fused kernel
        heads = zip(*(part.split(width, 2) for part in (query * width**-0.5, key, value)), strict=True)
        return torch.cat([(asks @ keys.mT).softmax(2) @ values for asks, keys, values in heads], 2)
    query, key, value = (part.unflatten(2, (-1, width)).transpose(1, 2) for part in parts)
    return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)


def _halved(maps: Tensor) -> Tensor:
    """(N, h, w, C) -> (N, h / 2, w / 2, C), by the maximum."""
    rows = torch.maximum(maps[:, ::2], maps[:, 1::2])
    return torch.maximum(rows[:, :, ::2], rows[:, :, 1::2])


def _stretched(places: Tensor, shape: Sequence[int]) -> Tensor:
    """The (side², C) embeddings of a square's places -> (h, w, C)."""
    square = places.contiguous().unflatten(0, (round(len(places) ** 0.5), -1))[None].movedim(3, 1)
    return functional.interpolate(square.float(), tuple(shape), mode="bicubic")[0].movedim(0, 2).contiguous().to(places)

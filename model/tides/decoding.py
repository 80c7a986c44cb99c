"""SAM's and SAM 2's mask decoder, rearranged for hundreds of one-point prompts on one photo.

The library projects every image token in every attention, for every prompt. A prompt has only seven or eight tokens,
so it is cheaper to fold those projections into them. That is over twice as fast (`benchmarks/own_code.py`). It reads
the library's modules by name, so a test holds its result equal to that of the public decoder.
Shapes: P prompts, T tokens of a prompt, N image tokens, C channels, H heads of width d.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear


def decode_points(
    decoder: Any, image: Tensor, positions: Tensor, prompts: Tensor, details: Sequence[Tensor]
) -> tuple[Tensor, Tensor]:
    """(N, C) image tokens and their positions, and (P, 2, C) prompts -> logits (P, 3, side, side) and IoUs (P, 3).

    `details` are SAM 2's finer feature maps as `in_cells` orders them, the coarser first. SAM has none.
    """
    names = ("obj_score_token", "iou_token", "mask_tokens")
    outputs = torch.cat([getattr(decoder, name).weight for name in names if hasattr(decoder, name)])
    start = tokens = torch.cat([outputs.expand(len(prompts), -1, -1), prompts], dim=1)
    image = image[None]  # shared by all prompts until the first layer has changed it
    for number, layer in enumerate(decoder.transformer.layers):
        located, asking = image + positions, (tokens + start if number else tokens)
        attended = layer.self_attn(query=asking[None], key=asking[None], value=tokens[None])[0][0]
        tokens = layer.layer_norm1(tokens + attended if number else attended)
        tokens = layer.layer_norm2(tokens + _read(layer.cross_attn_token_to_image, tokens + start, located, image))
        tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
        image = layer.layer_norm4(_write(layer.cross_attn_image_to_token, tokens + start, tokens, located, image))
    tokens = tokens + _read(decoder.transformer.final_attn_token_to_image, tokens + start, image + positions, image)
    tokens = decoder.transformer.layer_norm_final_attn(tokens)

    first = len(outputs) - decoder.num_mask_tokens  # the first mask token serves prompts that are not ambiguous
    heads = list(enumerate(decoder.output_hypernetworks_mlps))[1:]
    queries = torch.stack([head(tokens[:, first + number]) for number, head in heads], dim=1)
    return _masks(decoder, image, queries, details), decoder.iou_prediction_head(tokens[:, first - 1])[:, 1:]


def in_cells(features: Tensor, doublings: int) -> Tensor:
    """A (C, side, side) map -> (pixels, C), ordered by image token, then by the quarter taken at each doubling."""
    cells = features.shape[-1] >> doublings
    split = features.reshape(len(features), *(cells, *[2] * doublings) * 2)
    order = [axis for level in range(1, doublings + 2) for axis in (level, level + doublings + 1)]
    return split.permute(*order, 0).reshape(-1, len(features))


def _read(attention: Any, tokens: Tensor, keys: Tensor, image: Tensor) -> Tensor:
    """What (P, T, C) tokens gather from (P or 1, N, C) image tokens. The keys' bias cancels in the softmax."""
    asked = _by_head(attention, attention.q_proj(tokens) * attention.scaling, -1)
    folded = torch.einsum("pthd,hdc->phtc", asked, _by_head(attention, attention.k_proj.weight, 0))
    weights = (folded.reshape(len(keys), -1, keys.shape[-1]) @ keys.mT).softmax(dim=-1)
    gathered = (weights @ image).view(folded.shape)
    values = torch.einsum("phtc,hdc->pthd", gathered, _by_head(attention, attention.v_proj.weight, 0))
    return _output(attention)(values.flatten(2) + attention.v_proj.bias)


def _write(attention: Any, keys: Tensor, tokens: Tensor, asking: Tensor, image: Tensor) -> Tensor:
    """The (P, N, C) image tokens after they have gathered from (P, T, C) tokens."""
    output, heads = _output(attention), attention.num_attention_heads
    keys = _by_head(attention, attention.k_proj(keys) * attention.scaling, -1)
    folded = torch.einsum("pthd,hdc->phtc", keys, _by_head(attention, attention.q_proj.weight, 0))
    bias = torch.einsum("pthd,hd->pht", keys, _by_head(attention, attention.q_proj.bias, 0))
    scores = (folded.reshape(len(asking), -1, asking.shape[-1]) @ asking.mT).view(*bias.shape, -1)
    weights = scores.add_(bias[..., None]).softmax(dim=2).flatten(1, 2)  # (P, H·T, N)
    values = _by_head(attention, attention.v_proj(tokens), -1)
    values = torch.einsum("pthd,chd->phtc", values, _by_head(attention, output.weight, 1)) + output.bias / heads
    return (weights.mT @ values.flatten(1, 2)).add_(image)


def _masks(decoder: Any, image: Tensor, queries: Tensor, details: Sequence[Tensor]) -> Tensor:
    side, norm = round(image.shape[1] ** 0.5), decoder.upscale_layer_norm
    pixels = _doubled(decoder.upscale_conv1, image, details[:1])
    pixels = gelu(layer_norm(pixels, norm.normalized_shape, norm.weight, norm.bias, norm.eps))
    pixels = gelu(_doubled(decoder.upscale_conv2, pixels, details[1:]))
    logits = (queries @ pixels.mT).view(*queries.shape[:2], side, side, 2, 2, 2, 2)
    return logits.permute(0, 1, 2, 4, 6, 3, 5, 7).reshape(*queries.shape[:2], 4 * side, 4 * side)


def _doubled(convolution: Any, pixels: Tensor, detail: Sequence[Tensor]) -> Tensor:
    """A 2×2 transposed convolution of stride 2 as one product: (P, n, C) -> (P, 4n, C'), plus the detail if any."""
    weight = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2)
    doubled = linear(pixels, weight, convolution.bias.repeat(4)).view(len(pixels), -1, convolution.out_channels)
    return doubled.add_(*detail) if detail else doubled


def _by_head(attention: Any, tensor: Tensor, axis: int) -> Tensor:
    return tensor.unflatten(axis, (attention.num_attention_heads, -1))


def _output(attention: Any) -> Any:
    return attention.o_proj if hasattr(attention, "o_proj") else attention.out_proj  # SAM 2's name, and SAM's

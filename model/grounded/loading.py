"""Building a network on its pretrained models, once it is known that they can be had and will fit."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoModelForImageTextToText, AutoProcessor, Sam2Model

from detecture.model.checkpoints.presets import Architecture
from detecture.model.networks.device import fast_dtype
from detecture.model.networks.loading import pretrained, require_memory
from detecture.schemas import DetectureError

from .language import LanguageModel
from .network import Network
from .sam2 import Sam2Decoder
from .sam3 import Sam3Decoder, Sam3WithoutText

KINDS = {
    "Qwen3-VL or SmolVLM": ("qwen3_vl", "idefics3"),
    "SAM 2": ("sam2", "sam2_video"),
    "SAM 3": ("sam3", "sam3_video"),
    "DINOv2": ("dinov2",),
}
PREDICTING, TRAINING = 1.3, 1.8  # the memory that work takes, over that of the language model's weights


def load_network(architecture: Architecture, device: torch.device, training: bool = False) -> Network:
    """An untrained network. Every model's configuration is fetched and checked before any weights are."""
    is_paper = architecture.preset == "paper"
    _require_kind(architecture.sam, "SAM 3" if is_paper else "SAM 2")
    if not is_paper:
        _require_kind(architecture.dino or "", "DINOv2")
    _require_kind(architecture.vlm, "Qwen3-VL or SmolVLM")
    advice = "Choose a larger --device, or train with --preset compact or a smaller --vlm."
    require_memory(architecture.vlm, device, TRAINING if training else PREDICTING, advice)

    decoder: Sam2Decoder | Sam3Decoder
    if is_paper:
        decoder = Sam3Decoder(weights_of(Sam3WithoutText, architecture.sam, device))
    else:
        sam, dino = weights_of(Sam2Model, architecture.sam, device), weights_of(AutoModel, architecture.dino, device)
        decoder = Sam2Decoder(sam, dino)
    vlm = weights_of(AutoModelForImageTextToText, architecture.vlm, device)
    processor = pretrained(AutoProcessor, architecture.vlm, trust_remote_code=False)
    return Network(architecture, LanguageModel(vlm, processor, architecture, decoder.side), decoder).to(device)


def _require_kind(name: str, kind: str) -> None:
    config = pretrained(AutoConfig, name, trust_remote_code=False)
    if config.model_type not in KINDS[kind]:
        raise DetectureError(f"{name} is a {config.model_type} model, where {kind} is needed. Name another.")


def weights_of(loader: Any, name: Any, device: torch.device) -> Any:
    """A model on the CPU, in the dtype for `device`. One that transformers would fill up at random is refused."""
    model, report = pretrained(loader, name, dtype=fast_dtype(device), use_safetensors=True, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        raise DetectureError(f"{name} lacks weights, such as {missing[0]}. Fetch it again, or name another model.")
    return model

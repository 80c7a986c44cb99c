"""Building a network on its pretrained models, once it is known that they can be had and will fit."""

from typing import Any

import psutil
import torch
from transformers import AutoConfig, AutoModel, AutoModelForImageTextToText, AutoProcessor, Sam2Model

from detecture.model.backbones import pretrained
from detecture.model.device import fast_dtype
from detecture.schemas import DetectureError

from .language import Describer
from .network import Network
from .presets import Architecture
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
    config_of(architecture.sam, "SAM 3" if is_paper else "SAM 2")
    if not is_paper:
        config_of(architecture.dino or "", "DINOv2")
    config = config_of(architecture.vlm, "Qwen3-VL or SmolVLM")
    require_memory(architecture.vlm, config, device, TRAINING if training else PREDICTING)

    decoder: Sam2Decoder | Sam3Decoder
    if is_paper:
        decoder = Sam3Decoder(weights_of(Sam3WithoutText, architecture.sam, device))
    else:
        sam, dino = weights_of(Sam2Model, architecture.sam, device), weights_of(AutoModel, architecture.dino, device)
        decoder = Sam2Decoder(sam, dino)
    vlm = weights_of(AutoModelForImageTextToText, architecture.vlm, device)
    processor = pretrained(AutoProcessor, architecture.vlm, trust_remote_code=False)
    return Network(architecture, Describer(vlm, processor, architecture, decoder.side), decoder).to(device)


def config_of(name: str, kind: str) -> Any:
    config = pretrained(AutoConfig, name, trust_remote_code=False)
    if config.model_type not in KINDS[kind]:
        raise DetectureError(f"{name} is a {config.model_type} model, where {kind} is needed. Name another.")
    return config


def weights_of(loader: Any, name: Any, device: torch.device) -> Any:
    """A model on the CPU, in the dtype for `device`. One that transformers would fill up at random is refused."""
    model, report = pretrained(loader, name, dtype=fast_dtype(device), use_safetensors=True, output_loading_info=True)
    if missing := sorted(report["missing_keys"]):
        raise DetectureError(f"{name} lacks weights, such as {missing[0]}. Fetch it again, or name another model.")
    return model


def require_memory(name: str, config: Any, device: torch.device, factor: float) -> None:
    with torch.device("meta"):
        size = AutoModelForImageTextToText.from_config(config).num_parameters()
    needed = factor * size * fast_dtype(device).itemsize
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    if needed > free:
        raise DetectureError(
            f"{name} needs about {needed / 1e9:.0f} GB here, and {device} has {free / 1e9:.0f} GB free. "
            "Choose a larger --device, or train with --preset compact or a smaller --vlm."
        )

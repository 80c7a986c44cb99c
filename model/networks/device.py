"""Where to run a network, and in which precision."""

import torch
from torch import Tensor
from torch.nn import functional

from detecture.schemas import DetectureError


def pick_device(name: str | None) -> torch.device:
    """The named device, or else the fastest one that is present."""
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name is None or name == "auto":
        return accelerator or torch.device("cpu")
    try:
        device = torch.device(name)
    except RuntimeError:
        raise DetectureError(f"{name!r} is not a device. Use cpu, cuda, cuda:N or mps.") from None
    if device.type != "cpu" and (
        accelerator is None
        or device.type != accelerator.type
        or (device.index or 0) >= torch.accelerator.device_count()
    ):
        raise DetectureError(f"This machine has no device {name!r}. Use cpu, or name no device.")
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware computes in it, else float32: emulated bfloat16 is several times slower."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def affine(inputs: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: str | None = None) -> Tensor:
    """A linear layer without gradients, and then a GELU if its approximation is named: "none" or "tanh"."""
    if inputs.is_cpu and torch.backends.mkldnn.is_available():  # one pass over the result, where torch makes three
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "gelu" if gelu else "none", [], gelu)
    outputs = functional.linear(inputs, weight, bias)
    return functional.gelu(outputs, approximate=gelu) if gelu else outputs

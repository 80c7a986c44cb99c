"""Where to run a network, and in which precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from threadpoolctl import ThreadpoolController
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


def fast_precision(device: torch.device) -> torch.autocast:
    """For a network whose weights are float32, because it is trained."""
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)


def affine(inputs: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: str | None = None) -> Tensor:
    """A linear layer without gradients, and then a GELU if its approximation is named: "none" or "tanh"."""
    if _has_onednn(inputs):  # one pass over the result, where torch makes three
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "gelu" if gelu else "none", [], gelu)
    outputs = functional.linear(inputs, weight, bias)
    return functional.gelu(outputs, approximate=gelu) if gelu else outputs


def packed(weight: Tensor) -> Tensor:
    """An (out, in) weight in the layout that `affine` would otherwise copy it into at every call."""
    usual_tokens = 1024
    return torch.ops.mkldnn._reorder_linear_weight(weight, usual_tokens) if _has_onednn(weight) else weight


def _has_onednn(tensor: Tensor) -> bool:
    return tensor.is_cpu and torch.backends.mkldnn.is_available()


@contextmanager
def cores_left_to_torch() -> Iterator[None]:
    """After even a small product, NumPy's threads wait busily for the next, and so slow the network that follows."""
    with _numpy_threads().limit(limits=1):
        yield


@cache
def _numpy_threads() -> ThreadpoolController:
    return ThreadpoolController().select(prefix="libscipy_openblas")

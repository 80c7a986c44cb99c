"""Where to run a network, and in which precision."""

import torch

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

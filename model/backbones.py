"""The frozen pretrained networks, each loaded once per device and shared by all who use it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
from transformers import AutoImageProcessor, AutoModel, PreTrainedTokenizerFast, SiglipProcessor
from transformers.utils import logging

from detecture.model.device import fast_dtype

DINO = "facebook/dinov2-small"
SIGLIP = "google/siglip-base-patch16-224"


@cache
def load_dino(device: torch.device) -> Any:
    """DINOv2, frozen, in the device's fast dtype."""
    return _frozen(DINO, device)


@cache
def load_siglip(device: torch.device) -> tuple[Any, Any]:
    """SigLIP, frozen, in the device's fast dtype, and its processor."""
    # The generic tokenizer reads the model's tokenizer.json; SigLIP's own class would need sentencepiece.
    processor = SiglipProcessor(_pretrained(AutoImageProcessor, SIGLIP), _pretrained(PreTrainedTokenizerFast, SIGLIP))
    return _frozen(SIGLIP, device), processor


def _frozen(name: str, device: torch.device) -> Any:
    return _pretrained(AutoModel, name, dtype=fast_dtype(device)).to(device).eval().requires_grad_(False)


def _pretrained(loader: Any, name: str, **options: Any) -> Any:
    """Read from the local cache without asking the hub; only a first use downloads, and shows its progress."""
    try:
        with _quiet():
            return loader.from_pretrained(name, local_files_only=True, **options)
    except OSError:
        return loader.from_pretrained(name, **options)


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()

"""Pretrained networks, by their Hugging Face id or from a folder. The frozen ones are loaded once and shared."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import torch
from huggingface_hub.errors import GatedRepoError, HFValidationError, LocalEntryNotFoundError, RepositoryNotFoundError
from safetensors import SafetensorError
from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoConfig, AutoModelForImageTextToText
from transformers.utils import logging

from detecture.miner.support.progress import say
from detecture.schemas import DetectureError

from .device import fast_dtype

DINO = "facebook/dinov2-small"
SAM2 = "facebook/sam2.1-hiera-tiny"
SIGLIP = "google/siglip-base-patch16-224"
QWEN = "Qwen/Qwen3-VL-8B-Instruct"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def pretrained(loader: Any, name: str | Path, **options: Any) -> Any:
    """`loader.from_pretrained` for any model, processor, tokenizer or configuration class of transformers.

    What is on disk is read quietly, without asking the hub. Only a first use downloads, and shows its progress.
    """
    try:
        with _quiet(bars=False):
            return loader.from_pretrained(str(name), local_files_only=True, **options)
    except (OSError, ValueError, SafetensorError) as error:
        if Path(name).is_dir():
            raise DetectureError(f"Cannot load the model in the folder {name}: {_first_line(error)}") from error
    say(f"Fetching {name} from the Hugging Face Hub; this happens once.")
    try:
        with _quiet(bars=True):
            return loader.from_pretrained(str(name), **options)
    except (OSError, ValueError, SafetensorError) as error:
        raise DetectureError(_why_not(name, error)) from error


@cache
def frozen(loader: Any, name: str | Path, device: torch.device) -> Any:
    """A network for inference, in the device's fast dtype. All callers get the same one, so none may change it."""
    return pretrained(loader, name, dtype=fast_dtype(device)).to(device).eval().requires_grad_(False)


def model_name(name: str | Path) -> str:
    """A Hub id as it is, and a folder as a path that holds from any working folder."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else str(name)


def unit(embeddings: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(embeddings.float(), dim=-1)


def require_memory(vlm: str, device: torch.device, factor: float, advice: str) -> None:
    """Refuse, before its weights are fetched, an image-text model if `factor` times their size is not free."""
    config = pretrained(AutoConfig, vlm, trust_remote_code=False)
    if type(config) not in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        raise DetectureError(f"{vlm} is a {config.model_type} model, which cannot write about pictures. Name another.")
    with torch.device("meta"):
        needed = factor * AutoModelForImageTextToText.from_config(config).num_parameters() * fast_dtype(device).itemsize
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    if needed > free:
        raise DetectureError(
            f"{vlm} needs about {needed / 1e9:.0f} GB, and {device} has {free / 1e9:.0f} free. {advice}"
        )


def _why_not(name: str | Path, error: Exception) -> str:
    match error.__cause__ or error:
        case GatedRepoError():
            return f"{name} is gated. Ask for access at https://huggingface.co/{name}, then run `hf auth login`."
        case RepositoryNotFoundError() | HFValidationError():
            return (
                f"{name} is neither a folder nor a model on the Hugging Face Hub. "
                "Check the name; for a private model, run `hf auth login`."
            )
        case LocalEntryNotFoundError():
            return (
                f"{name} is not downloaded yet, and the Hugging Face Hub is out of reach or refuses it. "
                f"Connect, or run `hf download {name}` on another machine and copy its cache folder to HF_HOME."
            )
    return f"Cannot load {name}: {_first_line(error)} To fetch it anew, run `hf download --force-download {name}`."


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") + "."


@contextmanager
def _quiet(bars: bool) -> Iterator[None]:
    verbosity, hide = logging.get_verbosity(), logging.is_progress_bar_enabled() and not bars
    logging.set_verbosity_error()
    if hide:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide:
            logging.enable_progress_bar()

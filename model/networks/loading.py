"""Pretrained networks, by their Hugging Face id or from a folder. The frozen ones are loaded once and shared.

transformers takes seconds to import, so only the functions that need it do so.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil
import torch
from huggingface_hub import get_cached_repo_tree, hf_hub_download, snapshot_download
from huggingface_hub.errors import (
    CachedRepoTreeNotFoundError,
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
)
from safetensors import SafetensorError

from detecture.miner.support.progress import say
from detecture.miner.support.timeouts import bound_hub_timeouts
from detecture.schemas import DetectureError

from .device import fast_dtype

DINO = "facebook/dinov2-small"
SAM2 = "facebook/sam2.1-hiera-tiny"
SIGLIP = "google/siglip-base-patch16-224"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
QWEN = "Qwen/Qwen3-VL-8B-Instruct"
SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
TEXT_FILES = [
    "*token*.json",
    "*.model",
    "vocab.*",
    "merges.txt",
    "chat_template.*",
    "*processor_config.json",
    "generation_config.json",
]


def pretrained(loader: Any, name: str | Path, **options: Any) -> Any:
    """`loader.from_pretrained` for any model, processor, tokenizer or configuration class of transformers.

    What is on disk is read quietly, without asking the hub. Only a first use downloads, and shows its progress.
    """
    if re.search("Tokenizer|Processor", loader.__name__) and not Path(name).is_dir():
        _complete_text_files(str(name))
    loaded = _local_first(partial(_from_pretrained, loader, str(name), options), name)
    tokenizer = getattr(loaded, "tokenizer", loaded)
    if hasattr(tokenizer, "added_tokens_decoder") and len(tokenizer) <= len(tokenizer.added_tokens_decoder) + 1:
        raise DetectureError(
            f"{name} lacks its tokenizer's files, such as tokenizer.json. Copy them into its folder, or for a "
            f"model of the Hugging Face Hub connect and run `hf download {name}`."
        )
    return loaded


def fetched(name: str, file: str) -> Path:
    """One file of a model on the Hub, which is downloaded at its first use."""
    return Path(_local_first(lambda local: hf_hub_download(name, file, local_files_only=local), name))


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
    from transformers import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING, AutoConfig, AutoModelForImageTextToText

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


def _local_first(load: Callable[[bool], Any], name: str | Path) -> Any:
    """`load(True)` reads only what is on disk, and `load(False)` may download."""
    bound_hub_timeouts()
    try:
        return load(True)
    except (OSError, ValueError, SafetensorError, CachedRepoTreeNotFoundError) as error:
        if Path(name).is_dir():
            raise DetectureError(f"Cannot load the model in the folder {name}: {_first_line(error)}") from error
    _announce(str(name))
    try:
        return load(False)
    except (OSError, ValueError, SafetensorError) as error:
        raise DetectureError(_why_not(name, error)) from error


@cache
def _announce(name: str) -> None:
    say(f"Fetching {name} from the Hugging Face Hub; this happens once.")


def _from_pretrained(loader: Any, name: str, options: dict[str, Any], local: bool) -> Any:
    if loader.__name__.startswith("AutoModel"):  # these would still ask the Hub whether the model is an adapter
        options = options | {"adapter_kwargs": {"local_files_only": local}}
    with _quiet(bars=not local):
        return loader.from_pretrained(name, local_files_only=local, **options)


def _complete_text_files(name: str) -> None:
    """transformers makes do, silently, with whichever of these files are cached. Only the Hub's listing knows all."""

    def complete(local: bool) -> None:
        if local:
            get_cached_repo_tree(name)  # without a listing, any part would pass for the whole
        snapshot_download(name, allow_patterns=TEXT_FILES, ignore_patterns="*/*", local_files_only=local)

    _local_first(complete, name)


def _why_not(name: str | Path, error: Exception) -> str:
    match error if isinstance(error, LocalEntryNotFoundError) else error.__cause__ or error:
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
    from transformers.utils import logging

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

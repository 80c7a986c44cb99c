"""`import-checkpoint`: from the authors' released file to a checkpoint folder."""

import pickle
import re
import tomllib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError

from detecture.miner.support.progress import say
from detecture.miner.support.text import counted, read_text
from detecture.model.checkpoints.checkpoint import CheckpointInfo, write_checkpoint
from detecture.model.checkpoints.presets import Prompt, architecture_of
from detecture.schemas import DetectureError
from detecture.schemas.errors import first_problem
from detecture.schemas.staging import staged_folder

SEG_ROW = 151_669  # the first id after Qwen3-VL's own tokens; a table that was resized for it ends there
TOP_KEYS = {"epoch", "optimizer", "model_trainable", "dustbin_embed", "val_iou", "phase"}
_QWEN = "qwen.base_model.model."
_LAYER = re.compile(rf"{re.escape(_QWEN)}model\.language_model\.layers\.(\d{{1,3}})\.")
_MODULES = {
    "bridge.proj.0": "bridge.0",
    "bridge.proj.1": "bridge.1",
    "mask_head.query_mlp.0": "head.query_mlp.0",
    "mask_head.query_mlp.2": "head.query_mlp.2",
    "mask_head.pixel_head": "head.pixel_head",
}
_TABLES = {f"{_QWEN}model.language_model.embed_tokens.weight": "seg.input", f"{_QWEN}lm_head.weight": "seg.output"}


@dataclass(frozen=True)
class ImportReport:
    checkpoint: Path
    values: int


def import_checkpoint(
    file: str | Path,
    prompt: str | Path,
    *,
    out: str | Path = "checkpoints/released",
    vlm: str | Path | None = None,
    sam: str | Path | None = None,
) -> ImportReport:
    """Keep the trained values of a `best.pt`, with the prompt that they were trained for. No model is loaded."""
    architecture = architecture_of("paper", vlm=vlm, sam=sam).replace(prompt=read_prompt(Path(prompt).expanduser()))
    values = _trained_values(Path(file).expanduser())
    rank = next(len(value) for name, value in values.items() if ".lora_A." in name)
    info = CheckpointInfo(
        tool_version=version("detecture"), architecture=architecture.replace(lora_rank=rank), imported=True
    )
    with staged_folder(Path(out), "checkpoint") as folder:
        write_checkpoint(folder, info, values)
    return ImportReport(Path(out), sum(value.numel() for value in values.values()))


def read_prompt(path: Path) -> Prompt:
    """A TOML file with `system`, `open_range` and `exact`, or a text file that is the open-range instruction."""
    text = read_text(path)
    try:
        if path.suffix.lower() == ".toml" or re.search(r"^\s*open_range\s*=", text, re.MULTILINE):
            return Prompt.model_validate(tomllib.loads(text))
        if path.suffix.lower() in (".py", ".json", ".yaml", ".yml") or re.search(r"\{\w+\}", text):
            raise ValueError("it is code or a template, not the instruction itself")
        prompt = Prompt(open_range=text.strip())
    except ValueError as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        raise DetectureError(
            f"{path} is not a prompt ({cause}). Write a TOML file with the keys system, open_range and exact, "
            "where {k} stands for the count."
        ) from None
    say(f"Taking {path} as the open-range instruction, with no system prompt. A TOML file can give both.")
    return prompt


def _trained_values(path: Path) -> dict[str, torch.Tensor]:
    contents = _read(path)
    if not isinstance(contents, dict) or not isinstance(contents.get("model_trainable"), dict):
        raise DetectureError(f"{path} is not the authors' checkpoint: it has no model_trainable.")
    found = {key: contents[key] for key in contents.keys() & {"dustbin_embed"}} | contents["model_trainable"]
    layers = 1 + max((int(match[1]) for key in found if (match := _LAYER.match(str(key)))), default=0)
    names = _names(layers)
    for keys, fault in [
        ((contents.keys() - TOP_KEYS) | (found.keys() - names.keys()), "has {} that it should not"),
        ({key for key in names if not isinstance(found.get(key), torch.Tensor)}, "lacks {}"),
    ]:
        if keys:
            listed = ", ".join(sorted(map(str, keys))[:20])
            raise DetectureError(f"{path} {fault.format(counted(len(keys), 'key'))}, so it was not imported: {listed}")
    values = {name: found[key] for key, name in names.items()}
    values |= {name: values[name][min(SEG_ROW, len(values[name]) - 1)] for name in _TABLES.values()}
    values["dustbin"] = values["dustbin"].flatten()
    return {name: value.to(torch.float32, copy=True) for name, value in values.items()}


def _names(layers: int) -> dict[str, str]:
    """Our name for each of the authors' keys."""
    names = {f"{old}.{part}": f"{new}.{part}" for old, new in _MODULES.items() for part in ("weight", "bias")}
    for layer in range(layers):
        for matrix in ("q_proj.lora_A", "q_proj.lora_B", "v_proj.lora_A", "v_proj.lora_B"):
            tail = f"layers.{layer}.self_attn.{matrix}.default.weight"
            names[f"{_QWEN}model.language_model.{tail}"] = f"lora.{tail}"
    return names | _TABLES | {"dustbin_embed": "dustbin"}


def _read(path: Path) -> Any:
    """Mapped, so that gigabytes of optimiser state are never read. `val_iou` may be a NumPy number."""
    scalar = np.float64().__reduce__()[0]
    numbers = [
        scalar,
        (scalar, "numpy.core.multiarray.scalar"),
        np.dtype,
        np.dtypes.Float32DType,
        np.dtypes.Float64DType,
    ]
    try:
        with torch.serialization.safe_globals(numbers):  # type: ignore[arg-type]
            return torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError:
        raise DetectureError(f"{path} holds more than tensors and numbers. Opening it could run code.") from None
    except RuntimeError, OSError:
        if not path.is_file():
            raise DetectureError(f"There is no file {path}.") from None
        raise DetectureError(f"{path} is cut short or is not a PyTorch file. Download it again.") from None

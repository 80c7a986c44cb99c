"""Outputs of the frozen networks, kept on disk within a budget."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from detecture.schemas.base import digest_of
from detecture.schemas.files import write_file

Tensors = dict[str, torch.Tensor]
RELEASE = version("detecture")  # a cache that is kept may outlive the code that filled it
SUFFIX = ".frozen"
LARGE = 1 << 20
LARGE_SHARE = 0.9  # the rest is kept for [SEG] states, which are tiny and save the most work


class FeatureCache:
    """What does not fit in the budget, or in half of the free disk, is computed again each time.

    `writers` processes share the room that is left.
    """

    def __init__(self, folder: Path, budget: float, writers: int = 1) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        used = sum(path.stat().st_size for path in folder.glob(f"*{SUFFIX}"))
        budget = min(budget, (used + shutil.disk_usage(folder).free) / 2)
        self.room = (budget - used) / writers
        self.reserve = budget * (1 - LARGE_SHARE) / writers

    def get(self, key: tuple[object, ...], compute: Callable[[], Tensors], device: torch.device) -> Tensors:
        path = self.folder / f"{digest_of(ascii((*key, RELEASE)).encode())[:32]}{SUFFIX}"
        with suppress(FileNotFoundError, SafetensorError):  # a damaged file is made again
            return {name: tensor.to(device) for name, tensor in load(path.read_bytes()).items()}
        with torch.no_grad():
            tensors = {name: tensor.contiguous() for name, tensor in compute().items()}
        size = sum(tensor.nbytes + 256 for tensor in tensors.values())  # with its entry in the file's header
        if size <= self.room - (self.reserve if size > LARGE else 0):
            write_file(path, save(tensors))
            self.room -= size
        return tensors

"""Pretrained models that were named by their folder. A checkpoint is shared, so it holds no path of one machine."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

from detecture.miner.support.cache import cache_folder
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.files import safe_name, write_file
from detecture.schemas.folders import TRAINING_MARKER

from .presets import AnyArchitecture

ROLES = ("vlm", "sam", "dino")
PREFIX = "folder:"
SAMPLED = 1 << 16  # bytes at the end of each file of weights


def portable[Same: AnyArchitecture](architecture: Same) -> Same:
    """With `folder:NAME@DIGEST` in place of each path. This machine's cache remembers where that folder is."""
    names = {}
    for role in ROLES:
        if os.path.isabs(path := getattr(architecture, role, None) or ""):
            names[role] = f"{PREFIX}{Path(path).name}@{_digest(Path(path))}"
            with suppress(OSError):  # it is one of several ways to find it
                write_file(_note(names[role]), os.fsencode(path))
    return cast(Same, architecture.replace(**names))


def located[Same: AnyArchitecture](architecture: Same, checkpoint: Path) -> Same:
    """The inverse of `portable`."""
    paths = {}
    for role in ROLES:
        if (name := getattr(architecture, role, None) or "").startswith(PREFIX):
            folder, _, digest = name.removeprefix(PREFIX).rpartition("@")
            places = _places(name, folder, role, checkpoint.resolve())
            if not (path := next((place for place in places if _digest(place) == digest), None)):
                raise DetectureError(
                    f"{checkpoint} was trained on the model in a folder called {folder}, which is not here or has "
                    f"changed. Put it beside the checkpoint, or write its path or Hub id as {role} in checkpoint.json."
                )
            paths[role] = str(path)
    return cast(Same, architecture.replace(**paths))


def _places(name: str, folder: str, role: str, checkpoint: Path) -> Iterator[Path]:
    with suppress(OSError):
        yield Path(os.fsdecode(_note(name).read_bytes()))
    with suppress(OSError, ValueError, LookupError, TypeError):
        yield Path(json.loads((checkpoint.parent / TRAINING_MARKER).read_bytes())["job"][role])
    yield from (home / folder for home in (checkpoint, *checkpoint.parents, Path.cwd()))


def _note(name: str) -> Path:
    return cache_folder() / "model-folders" / safe_name(name)


def _digest(folder: Path) -> str | None:
    """Tells one model from another of the same name, without reading gigabytes."""
    if not os.path.isfile(folder / "config.json"):
        return None
    parts = [(folder / "config.json").read_bytes()]
    for path in sorted(folder.glob("[!.]*.safetensors")):
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - SAMPLED))
            parts.append(file.read())
    return digest_of(*parts)[:12]

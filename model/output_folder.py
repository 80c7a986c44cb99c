"""A folder that a command fills bit by bit, and that the same command may resume."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from detecture.schemas import DetectureError
from detecture.schemas.files import is_litter, read_info, require_unused, sole_writer, write_file
from detecture.schemas.records import FORMAT_VERSION, Record

MARKER = ".detecture-output.json"


class OutputInfo(Record):
    format_version: int = FORMAT_VERSION
    command: str
    settings: dict[str, Any]  # whatever shapes the results
    photos: dict[str, str] = {}  # which photo each id was given to; see `photo_files.name_photos`


@contextmanager
def output_folder(folder: str | Path, command: str, settings: Mapping[str, Any]) -> Iterator[Path]:
    """Hold a folder as its only writer. It must be new, empty, or begun by the same command with these settings.

    `settings` are JSON values. One that only the earlier call or only this one names is no conflict.
    """
    path, settings = Path(folder).expanduser(), json.loads(json.dumps(settings))
    require_unused(path, MARKER)
    with sole_writer(path):
        info = OutputInfo(command=command, settings=settings)
        if any(name != MARKER and not is_litter(name) for name in os.listdir(path)):
            earlier = read_output_info(path)
            _require_same(path, earlier, info)
            info = earlier.replace(settings=earlier.settings | info.settings)
        write_output_info(path, info)
        yield path


def read_output_info(folder: Path) -> OutputInfo:
    return read_info(folder / MARKER, OutputInfo, "output folder")


def write_output_info(folder: Path, info: OutputInfo) -> None:
    write_file(folder / MARKER, json.dumps(info.model_dump(), indent=1) + "\n")


def _require_same(folder: Path, earlier: OutputInfo, now: OutputInfo) -> None:
    if earlier.command != now.command:
        raise DetectureError(f"{folder} holds the output of `detecture {earlier.command}`. Choose another --out.")
    for name, value in now.settings.items():
        if (before := earlier.settings.get(name, value)) != value:
            raise DetectureError(
                f"{folder} holds results made with other settings ({name}: {_shown(before)} then, "
                f"{_shown(value)} now), which stay as they are. Choose another --out, or delete that folder."
            )


def _shown(value: Any) -> str:
    text = "not set" if value is None else str(value)
    return text if len(text) <= 80 else f"{text[:79]}…"

"""A checkpoint's folder: `checkpoint.json`, the trained values in `weights.safetensors`, and a model card."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field

from detecture.data_cards.model_card import render_model_card
from detecture.schemas import DetectureError
from detecture.schemas.base import Record, digest_of
from detecture.schemas.files import write_file
from detecture.schemas.folders import FolderInfo

from .model_folders import located, portable
from .presets import AnyArchitecture
from .seen import ScenePrint, SeenScenes

if TYPE_CHECKING:
    from torch import Tensor

INFO, WEIGHTS, CARD = "checkpoint.json", "weights.safetensors", "README.md"
BEST = "checkpoint"  # its place in the folder that `train` or `learn` writes


class Source(Record):
    """A run that the samples came from."""

    source: str
    split: str
    terms: str
    annotator: str
    augmented: bool


class CheckpointInfo(FolderInfo):
    MARKER = INFO
    KIND = "checkpoint"

    tool_version: str
    architecture: AnyArchitecture = Field(discriminator="preset")
    imported: bool = False  # from the authors' file, which does not say what it was trained on
    from_imported: bool = False  # its training started from such weights
    settings: dict[str, Any] = {}
    sources: list[Source] = []
    train_base_ids: list[str] = []
    validation_base_ids: list[str] = []  # they chose the checkpoint, so they are no test of it either
    prints: list[ScenePrint] = []  # of the samples of both; version 1 has none

    def after(self, earlier: CheckpointInfo) -> Self:
        """For a training that starts from an `earlier` checkpoint, and so has learnt from its scenes too."""
        inherited = {*earlier.train_base_ids, *earlier.validation_base_ids}.difference(self.validation_base_ids)
        return self.replace(
            sources=list(dict.fromkeys(earlier.sources + self.sources)),
            train_base_ids=sorted(inherited.union(self.train_base_ids)),
            prints=list(dict.fromkeys(earlier.prints + self.prints)),
            from_imported=earlier.imported or earlier.from_imported,
        )

    def seen(self) -> SeenScenes:
        origins = [(source.source, source.split) for source in self.sources]
        return SeenScenes(self.train_base_ids + self.validation_base_ids, self.prints, origins)


class Checkpoint:
    """Opening one reads only `checkpoint.json`. `path` may also be the folder that `train` wrote."""

    def __init__(self, path: str | Path) -> None:
        self.path = checkpoint_folder(path, INFO)
        if self.path.suffix in (".pt", ".pth") and self.path.is_file():
            raise DetectureError(f"{path} is not a checkpoint folder. Make one with `detecture import-checkpoint`.")
        if not (self.path / INFO).is_file():
            raise DetectureError(f"{path} holds no checkpoint. Name a folder that `train` or `learn` has finished.")
        self.info, self.name = CheckpointInfo.read(self.path), checkpoint_name(self.path)

    @property
    def preset(self) -> str:
        return self.info.architecture.preset

    def architecture(self) -> AnyArchitecture:
        """With the paths that its models have on this machine."""
        return located(self.info.architecture, self.path)

    def digest(self) -> str:
        return digest_of(self.info.architecture.model_dump_json().encode(), (self.path / WEIGHTS).read_bytes())[:16]

    def restore(self, parameters: Mapping[str, Tensor]) -> None:
        """Put the trained values into a network's parameters, which they must match one for one."""
        from safetensors import SafetensorError
        from safetensors.torch import load

        path = self.path / WEIGHTS
        try:
            values = load(path.read_bytes())
        except SafetensorError:
            raise DetectureError(f"{path} is damaged or cut short. Copy the checkpoint again.") from None
        for name in sorted({*values, *parameters}):
            if name not in values or name not in parameters or values[name].shape != parameters[name].shape:
                raise DetectureError(f"{path} does not fit its models, at {name}. Check those that {INFO} names.")
            parameters[name].data.copy_(values[name])


def checkpoint_folder(path: str | Path, marker: str) -> Path:
    """A user may name the checkpoint, or the folder that it was written into."""
    folder = Path(path).expanduser()
    return folder / BEST if (folder / BEST / marker).is_file() else folder


def checkpoint_name(folder: Path) -> str:
    place = folder.resolve()
    return place.parent.name if place.name == BEST else place.name


def is_whole(folder: Path) -> bool:
    """Whether a folder holds a checkpoint whose files all open."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(Checkpoint(folder).path / WEIGHTS, "pt"):
            return True
    except DetectureError, OSError, SafetensorError:
        return False


def write_checkpoint(
    folder: Path, info: CheckpointInfo, values: Mapping[str, Tensor], figures: Mapping[str, float] = {}
) -> None:
    """`info` goes last, and is the same all through a training. So a kill leaves a whole checkpoint or none."""
    from safetensors.torch import save

    info = info.replace(architecture=portable(info.architecture))
    write_file(folder / WEIGHTS, save({name: value.detach().cpu().contiguous() for name, value in values.items()}))
    size = sum(value.numel() for value in values.values())
    write_file(folder / CARD, render_model_card(info.model_dump(), size, figures))
    info.write(folder)

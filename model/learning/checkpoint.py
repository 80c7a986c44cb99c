"""What `learn` writes: a checkpoint that can be shared, and beside it a picture of its mistakes on the examples."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save

from detecture.data_cards.model_card import render_classes_card
from detecture.miner.imaging.levels import Levels
from detecture.model.checkpoints.checkpoint import BEST, CARD, WEIGHTS, checkpoint_folder, checkpoint_name
from detecture.model.checkpoints.seen import ScenePrint, SeenScenes
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.files import write_file
from detecture.schemas.folders import LEARNING_MARKER, FolderInfo

from .classes import LearntClass
from .network import PixelNetwork

MISTAKES = "mistakes.jpg"


class LearningInfo(FolderInfo):
    MARKER = LEARNING_MARKER
    KIND = "checkpoint of `learn`"

    tool_version: str
    encoder: str
    classes: list[LearntClass]
    steps: int
    seed: int
    examples_digest: str
    prints: list[ScenePrint]  # of the examples
    source: str
    split: str
    terms: list[str]
    labelled_by: str
    levels: Levels | None = None  # black and white, if the examples have more than 8 bits
    set_aside: list[str]  # the examples that `ious` are of
    whole_examples: bool  # or else only a part of their labels was set aside
    ious: list[float | None] = []  # for each class; None if what was set aside lacks it
    weights_digest: str | None = None  # None until it is finished

    def identity(self) -> dict[str, Any]:
        classes = ", ".join(f"{one.id} {one.name} ({one.kind})" for one in self.classes)
        return {"classes": classes, "examples": self.examples_digest, "steps": self.steps, "seed": self.seed}

    def seen(self) -> SeenScenes:
        return SeenScenes([one.base_id for one in self.prints], self.prints, [(self.source, self.split)])


class LearntCheckpoint:
    """Opening one reads only `learning.json`. `path` may also be the folder that `learn` wrote."""

    def __init__(self, path: str | Path) -> None:
        self.path = checkpoint_folder(path, LEARNING_MARKER)
        self.info, self.name = LearningInfo.read(self.path), checkpoint_name(self.path)
        if not self.info.weights_digest:
            raise DetectureError(f"`detecture learn` has not finished {path}. Wait for it, or run it again.")

    def network(self) -> PixelNetwork:
        network, path = PixelNetwork(len(self.info.classes)), self.path / WEIGHTS
        if not has_its_weights(self.path, self.info):
            raise DetectureError(f"{path} is lost or damaged. Copy the checkpoint again, or repeat `detecture learn`.")
        try:
            network.load_state_dict(load(path.read_bytes()))
        except RuntimeError, SafetensorError:
            raise DetectureError(f"{path} does not fit the classes in {LEARNING_MARKER}. Restore that file.") from None
        return network.eval()


def has_its_weights(folder: Path, info: LearningInfo) -> bool:
    return (folder / WEIGHTS).is_file() and digest_of((folder / WEIGHTS).read_bytes())[:16] == info.weights_digest


def write_learnt(folder: Path, info: LearningInfo, network: PixelNetwork, mistakes: bytes) -> LearningInfo:
    """The info goes last and vouches for the weights, so a kill or a full disk leaves a whole checkpoint or none."""
    weights = save({name: value.cpu().contiguous() for name, value in network.state_dict().items()})
    info = info.replace(weights_digest=digest_of(weights)[:16])
    card = render_classes_card(info.model_dump()).encode()
    write_file(folder / MISTAKES, mistakes)
    for name, content in {WEIGHTS: weights, CARD: card}.items():
        write_file(folder / BEST / name, content)
    info.write(folder / BEST)
    info.write(folder)
    return info

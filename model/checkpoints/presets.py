"""What defines a network, and the presets."""

from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field

from detecture.model.networks.loading import DINO, MINILM, QWEN, SAM2, SMOLVLM, model_name
from detecture.schemas import DetectureError
from detecture.schemas.base import Record

SEG = "<|seg|>"  # the paper's [SEG]


class Prompt(Record):
    """What the vision-language model is asked. Trained weights hold only for the prompt that they were trained with."""

    model_config = ConfigDict(extra="forbid")

    system: str = ""
    open_range: str = Field(pattern=r"\S")
    exact: str | None = Field(default=None, pattern=r"\{k\}")  # without it, a count is enforced but not stated

    def instruction(self, k: int | None) -> str:
        return self.exact.replace("{k}", str(k)) if k and self.exact else self.open_range


class Architecture(Record):
    preset: Literal["paper", "compact"]
    vlm: str  # a Hub id or a folder, as are the next two
    sam: str
    dino: str | None = None  # features added to SAM 2's
    prompt: Prompt
    dropout: float = 0.4
    lora_rank: int = 8
    order_free: bool = False  # read each description as if it stood first, and without its number
    pooled: bool = False  # take the mean state of a block, not that of its [SEG] alone


class QuickArchitecture(Record):
    """Its frozen models are fixed, and named here for the card."""

    preset: Literal["quick"] = "quick"
    dino: str = DINO
    text: str = MINILM


AnyArchitecture = Architecture | QuickArchitecture
_FORMAT = (
    "Give each one a line of its own, largest first, in this form:\n"
    f"TEXTURE_<number>: Texture of <name>, <appearance>, <position> {SEG}"
)
_START = "Start with TEXTURE_1: Texture of"
PRESETS = {
    "paper": Architecture(
        preset="paper",
        vlm=QWEN,
        sam="facebook/sam3",
        prompt=Prompt(
            system="You divide photos into regions by how their surfaces look.",
            open_range=f"Find the main textures in this photo, between one and six of them. {_FORMAT}",
            exact=f"Find exactly {{k}} textures in this photo. {_FORMAT}",
        ),
    ),
    "compact": Architecture(
        preset="compact",
        vlm=SMOLVLM,
        sam=SAM2,
        dino=DINO,
        prompt=Prompt(open_range=f"List the textures. {_START}", exact=f"List exactly {{k}} textures. {_START}"),
        dropout=0.2,
        lora_rank=16,
        order_free=True,
        pooled=True,
    ),
}


def architecture_of(preset: str, **models: str | Path | None) -> Architecture:
    """A preset, with another `vlm`, `sam` or `dino` where one is named."""
    if preset not in PRESETS:
        raise DetectureError(f"There is no preset called {preset}. The presets are quick, compact and paper.")
    named = {role: model_name(name) for role, name in models.items() if name}
    if "dino" in named and not PRESETS[preset].dino:
        raise DetectureError(f"The {preset} preset uses no DINOv2. Leave out --dino.")
    return PRESETS[preset].replace(**named)

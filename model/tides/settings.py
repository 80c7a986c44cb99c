"""Every setting of the method. docs/instances.md says which are the paper's."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from detecture.model.networks.loading import SAM2, SIGLIP
from detecture.schemas.base import Record

Share = Annotated[float, Field(ge=0, le=1)]
Ranking = Literal["raw", "io"]


class Settings(Record):
    model_config = ConfigDict(extra="forbid")

    encoder: str = SIGLIP  # a Hub id or a folder: SigLIP or CLIP
    segmenter: str = SAM2  # SAM or SAM 2
    template: str = Field(default="a photo of a {}.", pattern=r"\{\}")

    # A and B. The number of window sizes is the paper's "window scales".
    longest_side: int = Field(default=640, ge=64, le=2048)
    window_sizes: tuple[Annotated[int, Field(ge=32)], ...] = Field(default=(160, 320, 640), min_length=1)
    least_stride: int = Field(default=160, ge=1)  # windows lie half a window apart, or this far if they can
    patch_size: int = Field(default=10, ge=4, le=32)
    sharpness: float = Field(default=100, gt=0)  # what a cosine is multiplied by in a softmax

    # C
    foreground_threshold: Share = 0.3
    most_points: int = Field(default=160, ge=1, le=4096)
    sam2_side: int = Field(default=1024, ge=256, le=1024, multiple_of=32)  # SAM itself takes only its own size
    stability_threshold: Share = 0.6
    box_nms_threshold: Share = 0.9
    foreground_iou_threshold: Share = 0

    # D
    bin_size: float = Field(default=0.025, ge=0.005, le=1)
    bandwidth: float = Field(default=0.5, gt=0)
    density_threshold: Share = 0.75

    # E
    ranking: Ranking = "raw"  # the score that orders NMS and is written out
    nms_threshold: Share = 0.7
    semantic_threshold: Share = 0.1

    # Beyond the paper
    rivals: bool = True  # weigh each mask's class against other things that it could be
    parts: bool = False  # also return a mask that lies inside another of its class
    least_score: Share = 0.12

"""The methods that come with Detecture, behind the one interface."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of

from .partition import Method, Partition, PromptedMethod, most_regions


def load_method(
    checkpoint: str | Path | None = None,
    *,
    textures: Sequence[str] = (),
    anchor_free: bool = False,
    sam_text: bool = False,
    device: str | None = None,
) -> Method:
    """A trained checkpoint, or else the method that needs none. The networks are loaded at the first photo.

    With `textures`, the checkpoint looks for those descriptions and writes none. See `Grounded` for the other two.
    """
    if checkpoint is None:
        for option, given in (("texture", textures), ("anchor-free", anchor_free), ("sam-text", sam_text)):
            if given:
                raise DetectureError(f"--{option} needs a model that reads descriptions. Name one with --checkpoint.")
        from .clustering.method import Clustering

        return Clustering(device)
    from .grounded.method import Grounded

    trained = Grounded(checkpoint, device, anchor_free, sam_text)
    return FixedTextures(trained, [textures] if isinstance(textures, str) else textures) if textures else trained


class FixedTextures:
    """Finds the same given textures in every photo."""

    def __init__(self, method: PromptedMethod, textures: Sequence[str]) -> None:
        self.most_regions = most_regions(method)
        if len(textures) > self.most_regions or not all(text.strip() for text in textures):
            raise DetectureError(f"Give from 1 to {self.most_regions} of --texture, each with some words.")
        self.method, self.textures, self.name = method, textures, method.name
        self.revision = f"{method.revision}-{digest_of(ascii(list(textures)).encode())[:16]}"

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        if k not in (None, len(self.textures)):
            raise DetectureError("--texture fixes the count. Leave out --k.")
        return self.method.find(photo, self.textures)

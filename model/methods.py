"""The methods that come with Detecture, behind the one interface. Each is imported only when it is chosen."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from detecture.miner.kinds import name_key
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.folders import LEARNING_MARKER

from .partition import FixedClasses, Method, Partition, PromptedMethod, check_count, most_regions

if TYPE_CHECKING:
    from .checkpoints.checkpoint import Checkpoint
    from .grounded.method import Grounded
    from .quick.method import Quick


def load_method(
    checkpoint: str | Path | None = None,
    *,
    textures: Sequence[str] = (),
    detail: float | None = None,
    anchor_free: bool = False,
    sam_text: bool = False,
    device: str | None = None,
) -> Method:
    """A trained checkpoint, or else the method that needs none. The networks are loaded at the first photo.

    With `textures` it looks for those, and texture k has label k in every photo. `detail` runs from 0 (coarse) to
    1 (fine), for the untrained method and `quick`. See `Grounded` for the other two.
    """
    method: Method
    if checkpoint is not None and (Path(checkpoint).expanduser() / LEARNING_MARKER).exists():
        from .learning.method import LearntClasses

        if textures or anchor_free or sam_text:
            raise DetectureError(f"{checkpoint} has its own classes, and takes no option such as --texture.")
        method = LearntClasses(checkpoint, device)
    elif checkpoint is not None:
        trained = _trained(checkpoint, device, anchor_free, sam_text)
        method = FixedTextures(trained, textures) if textures else trained
    elif anchor_free or sam_text:
        option = "anchor-free" if anchor_free else "sam-text"
        raise DetectureError(f"--{option} is an option of trained models. Name one with --checkpoint.")
    elif textures:
        method = FixedTextures(load_finder(device), textures)
    else:
        from .clustering.method import Clustering

        method = Clustering(device)
    return adjusted(method, detail=detail)


def _trained(checkpoint: str | Path, device: str | None, anchor_free: bool, sam_text: bool) -> Grounded | Quick:
    from .checkpoints.checkpoint import Checkpoint

    if Checkpoint(checkpoint).preset != "quick":
        from .grounded.method import Grounded

        return Grounded(checkpoint, device, anchor_free, sam_text)
    if anchor_free or sam_text:
        raise DetectureError(f"{checkpoint} is a quick checkpoint, which takes neither --anchor-free nor --sam-text.")
    from .quick.method import Quick

    return Quick(checkpoint, device)


def load_finder(device: str | None = None) -> PromptedMethod:
    """The method that finds textures by their words, with no checkpoint."""
    from .asking.method import Asking

    return Asking(device)


def adjusted(method: Method, k: int | None = None, detail: float | None = None) -> Method:
    """The method at another `detail`, once it is known to take that and `k`."""
    if isinstance(method, FixedTextures) and k not in (None, len(method.textures)):
        raise DetectureError("--texture fixes the count. Leave out --k.")
    if isinstance(method, FixedClasses):
        method.refuse_count(k)
    check_count(k, method)
    if detail is None:
        return method
    if k is not None:
        raise DetectureError("--k and --detail both set the count. Give one of them.")
    if not hasattr(method, "at"):
        raise DetectureError("--detail goes with the default method or a quick checkpoint, and not with --texture.")
    return method.at(detail)


class FixedTextures:
    """Finds the same given textures in every photo."""

    def __init__(self, method: PromptedMethod, textures: Sequence[str]) -> None:
        self.method, self.name, self.most_regions = method, method.name, most_regions(method)
        self.textures = checked_textures(textures, self.most_regions)
        self.revision = f"{method.revision}-{digest_of(ascii(self.textures).encode())[:16]}"

    def partition(self, photo: np.ndarray, k: int | None = None) -> Partition:
        adjusted(self, k)
        return self.method.find(photo, self.textures)


def textures_found_by(method: Method) -> list[str]:
    """What its labels stand for from 1 on, if that is the same in every photo. A label may stand for nothing: ""."""
    return method.textures if isinstance(method, FixedTextures | FixedClasses) else []


def distinct_textures(textures: Sequence[str]) -> list[str]:
    return list({name_key(text): text for text in textures if text}.values())


def checkpoint_of(method: Method | PromptedMethod | None) -> Checkpoint | None:
    """That of a trained model. It is not told by its class, whose import would need torch."""
    checkpoint = getattr(method.method if isinstance(method, FixedTextures) else method, "checkpoint", None)
    return checkpoint if hasattr(checkpoint, "info") else None


def checked_textures(textures: Sequence[str], most: int) -> list[str]:
    """A user's texts, each on one line."""
    texts = [" ".join(text.split()) for text in ([textures] if isinstance(textures, str) else textures)]
    if len(texts) > most or not all(texts):
        raise DetectureError(f"Give from 1 to {most} of --texture, each with some words.")
    folded = [text.casefold() for text in texts]
    for text in texts:
        if re.search("[\ud800-\udfff]", text):
            raise DetectureError(f"--texture {text!a} is not valid text. Check the terminal's encoding.")
        if folded.count(text.casefold()) > 1:
            raise DetectureError(f"--texture {text} is given twice, and a pixel can have one label only.")
    return texts

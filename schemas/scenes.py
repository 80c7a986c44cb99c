"""Setting scenes aside by their id alone, so that every command chooses the same ones in every run."""

import zlib
from typing import Literal

from .base import digest_of

Half = Literal["tuning", "held-out"]


def scene_rank(base_id: str) -> float:
    """A scene's place from 0 to 1. To set a share of the scenes aside, take those whose rank is below it."""
    name = base_id.encode(errors="replace")
    half = 0 if zlib.crc32(name) % 2 else 0.5  # the halves that the manual defines
    return half + int(digest_of(name)[:12], 16) / 16**12 / 2


def half_of(base_id: str) -> Half:
    return "held-out" if scene_rank(base_id) < 0.5 else "tuning"

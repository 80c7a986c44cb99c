"""The scenes that a checkpoint learnt from, known by their content. Ids alone mislead: every corpus has a 1.jpg."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import cv2
import numpy as np

from detecture.miner.imaging.photos import decode_photo
from detecture.schemas.base import Record, digest_of

SIDE, BANDS = 64, 16
NEAR = 24  # of a print's 256 bits. A resized or recompressed copy differs in a few, and another photo in about half
TELLING = 12  # characters. An id this long, such as ADE_val_00000001, is no counter that two corpora would share

Origins = Collection[tuple[str, str]]  # the sources and splits that samples were mined from


class ScenePrint(Record):
    """What a checkpoint keeps of one sample. The picture cannot be made again from it."""

    base_id: str
    photo: str  # as hex: whether each of its lowest frequencies is above their median
    labels: str  # a digest of the label map, which variants share
    variant: bool

    @classmethod
    def of(cls, id_: str, base_id: str, image: bytes, labels: np.ndarray) -> ScenePrint:
        grey = cv2.cvtColor(decode_photo(image, 4 * SIDE), cv2.COLOR_RGB2GRAY).astype(np.float32)
        waves = cv2.dct(cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA))[:BANDS, :BANDS]
        photo = np.packbits(waves > np.median(waves)).tobytes().hex()
        return cls(base_id=base_id, photo=photo, labels=digest_of(labels.tobytes())[:16], variant=id_ != base_id)


class Verdict(NamedTuple):
    seen: bool
    by_id: bool  # it has a seen scene's id, and its content could neither confirm nor refute that


class SeenScenes:
    """`base_ids` without `prints` are those of a checkpoint in format version 1."""

    def __init__(self, base_ids: Iterable[str], prints: Collection[ScenePrint], origins: Origins) -> None:
        self.origins = set(origins)
        self.by_id: dict[str, list[ScenePrint]] = {base_id: [] for base_id in base_ids}
        for one in prints:
            self.by_id.setdefault(one.base_id, []).append(one)
        self.photos = _bits("".join(one.photo for one in prints))

    def judge(self, scene: ScenePrint, origins: Origins) -> Verdict:
        if (np.bitwise_count(self.photos ^ _bits(scene.photo)).sum(1) <= NEAR).any():
            return Verdict(seen=True, by_id=False)
        namesakes = self.by_id.get(scene.base_id)
        # A variant's photo is unlike its original's, so only between two originals does the photo settle it.
        if namesakes is None or not (scene.variant or all(one.variant for one in namesakes)):
            return Verdict(seen=False, by_id=False)
        if any(one.labels == scene.labels for one in namesakes):
            return Verdict(seen=True, by_id=False)
        return Verdict(seen=len(scene.base_id) >= TELLING or not self.origins.isdisjoint(origins), by_id=True)


def _bits(prints: str) -> np.ndarray:
    """(N, 4) uint64."""
    return np.frombuffer(bytes.fromhex(prints), np.uint64).reshape(-1, BANDS**2 // 64)

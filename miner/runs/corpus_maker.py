"""Mining one image of a corpus."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from detecture.miner.classes import ClassTable
from detecture.miner.imaging.masks import align
from detecture.miner.imaging.photos import Header, clean_photo, read_header
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.samples import make_sample, pixels_of
from detecture.miner.sources.corpus import Corpus, Item, Mask, MaskFile, Photo, clean_id
from detecture.miner.sources.tree import File
from detecture.miner.stages.recipe import Accept
from detecture.miner.stages.scoring import Scored, shortfall
from detecture.schemas.base import digest_of
from detecture.schemas.parquet import Row

from .stored_shard import MinedImage

Judge = Callable[[np.ndarray], Scored]  # stages 1 to 3, on an (H, W) mask of class ids


@dataclass
class _ScoredMask:
    """Variants of one photo share their mask, and so their score."""

    mask: Mask
    header: Header
    stamp: object
    scored: Scored
    labels: np.ndarray | None = None


@dataclass
class CorpusMaker:
    root: Path | None
    shard_size: int
    classes: ClassTable
    judge: Judge
    accept: Accept
    score_only: bool
    upright_masks: bool
    _last: _ScoredMask | None = None

    @classmethod
    def of(cls, corpus: Corpus, judge: Judge, accept: Accept, score_only: bool) -> CorpusMaker:
        return cls(corpus.root, corpus.shard_size, corpus.classes, judge, accept, score_only, corpus.upright_masks)

    def name(self, item: Item) -> str | None:
        return clean_id(item.photo.name) if item.photo else None

    def stamp(self, item: Item) -> object:
        return item.id, item.photo and item.photo.stamp(), item.mask and item.mask.stamp(), str(item.problem)

    def fetch(self, item: Item) -> None:
        parts: list[Any] = [item.photo, item.mask]
        for part in parts:
            while hasattr(part, "file"):
                part = part.file
            if isinstance(part, File):
                part.fetch()

    def key(self, item: Item, with_pictures: bool) -> str:
        photo, mask = _files(item)
        header = _attempt(photo.name, Reason.UNREADABLE_PHOTO, _header, photo)
        return _key(mask.stamp(exact=True), header, photo if with_pictures else None)

    def make(self, item: Item, with_pictures: bool = False) -> MinedImage:
        photo, mask = _files(item)
        header = _attempt(photo.name, Reason.UNREADABLE_PHOTO, _header, photo)
        if not (last := self._last) or (last.mask, last.header) != (mask, header):
            self._last = None  # so that two large masks are never held at once
            stamp, scored = _attempt(mask.name, Reason.UNREADABLE_MASK, self._score, mask, header)
            self._last = last = _ScoredMask(mask, header, stamp, scored)
        row, regions = {"id": item.id, **last.scored.row}, last.scored.regions
        if not (with_pictures or self.wants_pictures(row)):
            return MinedImage(row, key=_key(last.stamp, header, None))
        key, row["reassigned"] = _key(last.stamp, header, photo), regions.reassigned()
        last.labels = regions.label_map() if last.labels is None else last.labels
        image = _attempt(photo.name, Reason.UNREADABLE_PHOTO, _clean, photo)
        classes = [self.classes.by_id[id_] for id_ in regions.class_ids]
        return MinedImage(row, make_sample(item.id, image, last.labels, classes, row["score"], item.base_id), key)

    def shows_the_same(self, old: MinedImage, new: MinedImage) -> bool:
        """A photo may be stored in other bytes, as by another release, and still have the same pixels."""
        if not (old.sample and new.sample) or old.sample.digest == new.sample.digest:
            return True
        pixels = zip(pixels_of(old.sample), pixels_of(new.sample), strict=True)
        return old.sample.regions == new.sample.regions and all(np.array_equal(*pair) for pair in pixels)

    def judged(self, row: Row) -> Row:
        if row["score"] is None:
            return row
        reason = shortfall(row["score"], row["n_regions"], self.accept)
        return row | {"accepted": reason is None, "reason": reason}

    def wants_pictures(self, row: Row) -> bool:
        floor = self.accept.threshold - self.accept.near_miss
        return not self.score_only and row["score"] is not None and (row["accepted"] or row["score"] >= floor > 0)

    def _score(self, mask: Mask, header: Header) -> tuple[object, Scored]:
        """The mask's exact stamp, and its score."""
        if isinstance(mask, MaskFile) and isinstance(mask.file, File):
            mask = mask._replace(file=mask.file.in_memory())
        return mask.stamp(exact=True), self.judge(align(mask.read(), header, self.upright_masks))


def _key(mask_stamp: object, header: Header, photo: Photo | None) -> str:
    """Of a photo that is not stored only the header matters, so the rest is never read."""
    return digest_of(ascii((mask_stamp, *header, photo and photo.stamp(exact=True))).encode())[:16]


def _files(item: Item) -> tuple[Photo, Mask]:
    if item.photo and item.mask and not item.problem:
        return item.photo, item.mask
    if item.problem:
        raise item.problem
    if item.photo:
        raise Unusable(Reason.MISSING_MASK, f"{clean_id(item.photo.name)} has no mask")
    raise Unusable(Reason.MISSING_PHOTO, f"{clean_id(item.mask.name) if item.mask else item.id} has no photo")


def _attempt[T](name: str, reason: Reason, step: Callable[..., T], *arguments: object) -> T:
    """Take a step that reads one file, and name that file if it fails."""
    try:
        return step(*arguments)
    except Unusable as fault:
        raise Unusable(fault.reason, clean_id(f"{name}: {fault.detail}")) from None
    except OSError as error:
        raise Unusable(reason, clean_id(f"{name}: {error.strerror or error}")) from None


def _header(photo: Photo) -> Header:
    with photo.open() as file:
        return read_header(file)


def _clean(photo: Photo) -> bytes:
    return clean_photo(photo.read())

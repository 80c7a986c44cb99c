"""Mining the images of one shard of a corpus."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from detecture.miner.classes import ClassTable
from detecture.miner.imaging.masks import align
from detecture.miner.imaging.photos import Header, clean_photo, read_header
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.samples import make_sample
from detecture.miner.sources.corpus import Corpus, Item, Mask, Photo, clean_id
from detecture.miner.stages.recipe import Accept
from detecture.miner.stages.scoring import Scored
from detecture.schemas import Sample
from detecture.schemas.base import digest_of

from .shard import MinedImage

T = TypeVar("T")
Judge = Callable[[np.ndarray], Scored]  # stages 1 to 3, on an (H, W) mask of class ids


@dataclass(frozen=True)
class CorpusShard:
    number: int
    root: Path | None
    items: Sequence[Item]
    classes: ClassTable
    judge: Judge
    accept: Accept
    score_only: bool
    predicted: bool = False  # the masks were made from the upright photos

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]

    def fingerprint(self) -> str:
        stamps = [
            (item.id, item.photo and item.photo.stamp(), item.mask and item.mask.stamp(), str(item.problem))
            for item in self.items
        ]
        return digest_of(ascii(stamps).encode())

    def mined_images(self) -> Iterator[MinedImage]:
        last: tuple[Mask, Header] | None = None
        for item in self.items:
            try:
                photo, mask = _files(item)
                header = _attempt(photo.name, Reason.UNREADABLE_PHOTO, _header, photo)
                if last != (mask, header):  # variants of one photo share their mask, and so their score
                    scored = _attempt(mask.name, Reason.UNREADABLE_MASK, self._score, mask, header)
                    last, labels = (mask, header), None
                sample = None
                if self._worth_keeping(scored):
                    labels = scored.regions.label_map() if labels is None else labels
                    image = _attempt(photo.name, Reason.UNREADABLE_PHOTO, _clean, photo)
                    sample = self._sample(item, scored, image, labels)
                yield MinedImage({"id": item.id, **scored.row}, sample)
            except Unusable as fault:
                yield MinedImage({"id": item.id, "accepted": False, "reason": fault.reason, "detail": fault.detail})

    def _score(self, mask: Mask, header: Header) -> Scored:
        if self.predicted:
            header = Header(header.shape[::-1] if header.orientation >= 5 else header.shape, orientation=1)
        return self.judge(align(mask.read(), header))

    def _worth_keeping(self, scored: Scored) -> bool:
        floor = self.accept.threshold - self.accept.near_miss
        return not self.score_only and (scored.row["accepted"] or scored.row["score"] >= floor > 0)

    def _sample(self, item: Item, scored: Scored, image: bytes, labels: np.ndarray) -> Sample:
        classes = [self.classes.by_id[id_] for id_ in scored.regions.class_ids]
        return make_sample(item.id, image, labels, classes, scored.row["score"], item.base_id)


def shards_of(corpus: Corpus, judge: Judge, accept: Accept, score_only: bool) -> list[CorpusShard]:
    """Cut the items into shards, never between the variants of one photo."""
    shards: list[CorpusShard] = []
    items, start, predicted = corpus.items, 0, corpus.labelled_by == "model"
    while start < len(items):
        end = min(start + corpus.shard_size, len(items))
        while end < len(items) and items[end].base_id and items[end].base_id == items[end - 1].base_id:
            end += 1
        some = items[start:end]
        shards.append(CorpusShard(len(shards), corpus.root, some, corpus.classes, judge, accept, score_only, predicted))
        start = end
    return shards


def _files(item: Item) -> tuple[Photo, Mask]:
    if item.photo and item.mask and not item.problem:
        return item.photo, item.mask
    if item.problem:
        raise item.problem
    if item.photo:
        raise Unusable(Reason.MISSING_MASK, f"{clean_id(item.photo.name)} has no mask")
    raise Unusable(Reason.MISSING_PHOTO, f"{clean_id(item.mask.name) if item.mask else item.id} has no photo")


def _attempt(name: str, reason: Reason, step: Callable[..., T], *arguments: object) -> T:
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

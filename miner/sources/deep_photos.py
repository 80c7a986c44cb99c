"""Photos of more than 8 bits, which are read at the levels of their whole corpus."""

from collections.abc import Sequence
from dataclasses import replace
from typing import IO, NamedTuple

from detecture.miner.imaging.levels import Levels
from detecture.miner.imaging.photos import LOSSY_SUFFIXES, decode_photo
from detecture.miner.imaging.sets import levels_of_set

from .corpus import Corpus, Photo


class LevelledPhoto(NamedTuple):
    file: Photo
    levels: Levels

    @property
    def name(self) -> str:
        return self.file.name

    def open(self) -> IO[bytes]:
        return self.file.open()

    def read(self) -> bytes:
        """As an upright 8-bit PPM, the format that costs least to write and read."""
        photo = decode_photo(self.file.read(), of_set=self.levels)
        return b"".join([b"P6 %d %d 255\n" % photo.shape[1::-1], photo.data])

    def stamp(self, exact: bool = False) -> object:
        return self.file.stamp(exact), *self.levels


def levelled(photos: Sequence[Photo]) -> list[Photo]:
    """The same photos, the deep ones at their shared levels."""
    shown = list(photos)
    places = [at for at, photo in enumerate(photos) if not photo.name.lower().endswith(LOSSY_SUFFIXES)]
    for at, levels in zip(places, levels_of_set([photos[at].open for at in places]), strict=True):
        if levels:
            shown[at] = LevelledPhoto(photos[at], levels)
    return shown


def with_shared_levels(corpus: Corpus) -> Corpus:
    photos = [item.photo for item in corpus.items if item.photo]
    if (shown := levelled(photos)) == photos:
        return corpus
    each = iter(shown)
    return replace(corpus, items=[item._replace(photo=next(each)) if item.photo else item for item in corpus.items])

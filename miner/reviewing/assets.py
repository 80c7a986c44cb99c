"""The files beside the page. Each is named by its content, so a page that is written again reuses them."""

import os
import re
from pathlib import Path

from pydantic_core import to_json

from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.photos import decode_photo, encode_jpeg, photo_suffix
from detecture.schemas import Sample
from detecture.schemas.base import digest_of
from detecture.schemas.files import write_file

from .outlines import outlines_of

LONGEST_SIDE = 1280
SMALL_BYTES = 150_000  # a JPEG up to here is copied, which spares decoding it
_DRAWING = b"2"  # change it with the look of the pictures, so that old ones are not reused
_OURS = re.compile(r"[0-9a-f]{20}\.(jpg|svg|js|css)")


def picture_stem(sample: Sample) -> str:
    return digest_of(_DRAWING, sample.digest.encode())[:20]


def as_script(data: object) -> bytes:
    """A page that is opened as a file cannot fetch its neighbours, but it can run them."""
    return b"receive(%b)" % to_json(data)


class Assets:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self._found = set(filter(_OURS.fullmatch, os.listdir(folder)))
        self._used: set[str] = set()

    def add(self, content: bytes, suffix: str) -> str:
        """Store a script or a style sheet, and return its address from the page."""
        name = digest_of(content)[:20] + suffix
        if self._lacks(name):
            write_file(self.folder / name, content)
        return f"{self.folder.name}/{name}"

    def lacks_pictures(self, sample: Sample) -> bool:
        stem = picture_stem(sample)
        return self._lacks(f"{stem}.jpg", f"{stem}.js")

    def draw(self, sample: Sample) -> None:
        stem, photo = picture_stem(sample), sample.image
        is_small = len(photo) <= SMALL_BYTES and max(sample.width, sample.height) <= LONGEST_SIDE
        if not is_small or photo_suffix(photo) != ".jpg":
            photo = encode_jpeg(decode_photo(photo, LONGEST_SIDE), quality=85)
        write_file(self.folder / f"{stem}.jpg", photo)
        outlines = outlines_of(decode_mask(sample.label_map), len(sample.regions))
        write_file(self.folder / f"{stem}.js", as_script(outlines))

    def remove_unused(self) -> None:
        for name in self._found - self._used:
            (self.folder / name).unlink()

    def _lacks(self, *names: str) -> bool:
        self._used.update(names)
        return not self._found.issuperset(names)

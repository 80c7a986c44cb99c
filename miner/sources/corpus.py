"""What every source gives the miner: a list of photos with their masks, and a table of classes."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, Protocol

import numpy as np

from detecture.miner.classes import ClassTable
from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.support.text import counted

from .tree import File


class Photo(Protocol):
    """An encoded photo. Like a `Mask`, it is small, can be pickled, and reads nothing until it is asked."""

    @property
    def name(self) -> str:
        """For messages, which are stored: never an absolute path."""

    def open(self) -> IO[bytes]: ...

    def read(self) -> bytes:
        """Raises `OSError`, or `Unusable` if it has to be converted and cannot be."""

    def stamp(self, exact: bool = False) -> object:
        """Has a `repr` that changes whenever the content does.

        It is cheap to get. An `exact` one may read the content, and then changes with nothing else.
        """


class Mask(Protocol):
    """Neighbouring items whose masks are equal (`==`) share one reading and one score."""

    @property
    def name(self) -> str: ...

    def read(self) -> np.ndarray:
        """(H, W) uint8 or uint16 class ids. Raises `Unusable` or `OSError`."""

    def stamp(self, exact: bool = False) -> object: ...


class MaskFile(NamedTuple):
    """A picture whose values are class ids."""

    file: Photo

    @property
    def name(self) -> str:
        return self.file.name

    def read(self) -> np.ndarray:
        return decode_mask(self.file.read())

    def stamp(self, exact: bool = False) -> object:
        return self.file.stamp(exact)


class Item(NamedTuple):
    id: str
    photo: Photo | None
    mask: Mask | None
    base_id: str | None = None  # where variants share one photo
    problem: Unusable | None = None  # a fault that was plain from the listing


@dataclass(frozen=True)
class Corpus:
    items: Sequence[Item]  # unique ids in a fixed order, with the variants of one photo side by side
    classes: ClassTable
    split: str
    root: Path | None
    public: bool = False  # a checksum of the content proves it a public corpus; names and layouts prove nothing
    terms: str = "own"
    settings: dict[str, Any] = field(default_factory=dict)  # the options that shape the rows, as JSON values
    labelled_by: Literal["corpus", "model"] = "corpus"
    shard_size: int = 250
    parallel: bool = True  # False where the masks hold a model, which stays in this process
    upright_masks: bool = False  # they were made on the photos as EXIF turns them; give this to `align`
    layout: str = "photos and masks"  # what was found, in words

    def summary(self) -> str:
        pairs = sum(1 for item in self.items if item.photo and item.mask and not item.problem)
        others = f", and {counted(len(self.items) - pairs, 'image')} with a file missing or at fault"
        found = counted(pairs, "photo" if self.labelled_by == "model" else "pair")
        return f"Found {self.layout}: {found}{others if pairs < len(self.items) else ''}."


def clean_id(name: str) -> str:
    """A name as valid text, with accents in the one form that every system then agrees on."""
    return name if name.isascii() else unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def keyed(files: Sequence[File], folder: str, ending: str = "") -> list[tuple[str, File]]:
    """Each file with its key for `pair`: its path below `folder`, less its suffix and an `ending` of its stem."""
    start = len(folder) + 1 if folder else 0
    return [(clean_id(file.name[start:].rpartition(".")[0].removesuffix(ending)), file) for file in files]


def pair(
    photos: Sequence[tuple[str, File]], masks: Sequence[tuple[str, File]], as_mask: Callable[[File], Mask] = MaskFile
) -> list[Item]:
    """Pair keyed files by stem, or by subfolder and stem where stems repeat. Unpaired files are items too."""
    stems_repeat = any(
        len({stem_of(key) for key, _ in files}) < len({key for key, _ in files}) for files in (photos, masks)
    )
    found: dict[str, tuple[list[File], list[File]]] = defaultdict(lambda: ([], []))
    for side, files in enumerate((photos, masks)):
        for key, file in files:
            found[key if stems_repeat else stem_of(key)][side].append(file)

    items = []
    for id_ in sorted(found):
        photo, mask = found[id_]
        if len(photo) > 1 or len(mask) > 1:
            names = " and ".join(clean_id(file.name) for file in (photo if len(photo) > 1 else mask))
            items.append(Item(id_, None, None, problem=Unusable(Reason.AMBIGUOUS_PAIR, f"{names} share a stem")))
        else:
            items.append(Item(id_, photo[0] if photo else None, as_mask(mask[0]) if mask else None))
    return items


def stem_of(key: str) -> str:
    return key.rpartition("/")[2]

"""Folders of a corpus, in its tree or wherever an option points."""

from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import NamedTuple

from detecture.miner.imaging.photos import SUFFIXES
from detecture.miner.sources.corpus import clean_id, keyed
from detecture.miner.sources.tree import File, Tree
from detecture.miner.support.progress import say
from detecture.miner.support.text import counted
from detecture.schemas.folders import is_output_folder

from .splits import SPLIT, choose_split

Keyed = list[tuple[str, File]]


class Place(NamedTuple):
    tree: Tree
    folder: str = ""
    pattern: str = ""  # such as *_ids.png: only the files with such names count

    def __str__(self) -> str:
        return str(self.tree.path / self.folder)

    @property
    def name(self) -> str:
        return clean_id(Path(str(self)).name)

    def children(self) -> list[str]:
        return self.tree.children(self.folder)

    def folders(self) -> list[Place]:
        """Less those that hold our own outputs."""
        return [place for place in map(self.below, self.tree.folders(self.folder)) if not place._is_output()]

    def above(self) -> Place:
        return Place(self.tree, self.folder.rpartition("/")[0])

    def below(self, name: str) -> Place:
        return Place(self.tree, f"{self.folder}/{name}" if self.folder else name)

    def find(self, *paths: str) -> Place | None:
        """The first of these files or folders that exists here, in any letter case."""
        children = {name.lower(): name for name in self.children()}
        for first, _, rest in (path.lower().partition("/") for path in paths):
            child = self.below(children[first]) if first in children else None
            if found := child and (child.find(rest) if rest else child):
                return found
        return None

    def file(self) -> File:
        return self.tree.file(self.folder)

    def files(self, suffixes: Collection[str] = SUFFIXES) -> list[File]:
        """At any depth, less those in a run or an export that lies in this folder."""

        @cache
        def is_ours(folder: str) -> bool:
            above = folder.rpartition("/")[0]
            return len(folder) > len(self.folder) and (is_ours(above) or Place(self.tree, folder)._is_output())

        files = (file for file in self.tree.files(self.folder, suffixes) if not is_ours(file.name.rpartition("/")[0]))
        return [file for file in files if not self.pattern or fnmatch(file.name.rpartition("/")[2], self.pattern)]

    def keyed(self, suffixes: Collection[str] = SUFFIXES) -> Keyed:
        return keyed(self.files(suffixes), self.folder)

    def _is_output(self) -> bool:
        return not self.tree.zipped and is_output_folder(self.tree.path / self.folder)

    def wrapped(self) -> Iterator[Place]:
        """This folder, then each that is the only folder in the one before, as in an unpacked archive."""
        place = self
        for _ in range(4):
            yield place
            folders = place.folders()
            if len(folders) > 20 or len(inner := [one for one in folders if one.children()]) != 1:
                return
            place = inner[0]


def locate(top: Place, option: str | Path) -> Place:
    """A folder that the user named: below the corpus's top or its root, or else a path of its own.

    A last part with a star is a pattern for the files' names.
    """
    path = Path(option).expanduser()
    if "*" in path.name:
        return locate(top, path.parent)._replace(pattern=path.name)
    if not path.is_absolute() and ".." not in path.parts:
        for base in (top, Place(top.tree)):
            if (place := base.below(path.as_posix()) if path.parts else base).children():
                return place
    beside = top.tree.path / path
    return Place(Tree(beside if beside.exists() else path))


def split_in(place: Place | None) -> str | None:
    """The split in the name of a folder of photos or masks, such as val2017."""
    return match[0] if place and (match := SPLIT.search(place.name)) else None


def split_first(files: Keyed) -> Keyed:
    """Keys with their split's folder in front, wherever it stood. Where most have one, the rest are left out."""
    moved, strays = [], []
    for key, file in files:
        parts = key.split("/")
        if (at := next((at for at, folder in enumerate(parts[:-1]) if SPLIT.fullmatch(folder)), None)) is None:
            strays.append(file.name)
        else:
            moved.append(("/".join([parts.pop(at), *parts]), file))
    if len(moved) <= len(strays):
        return files
    if strays:
        say(f"Left out, as in no split's folder: {counted(len(strays), 'file')}, such as {strays[0]}.")
    return moved


def one_split(sides: Sequence[Keyed], wanted: str | None, where: object) -> tuple[list[Keyed], str]:
    """Where each side's files all lie in folders such as train and val, those of one split; and the run's split."""
    folders = [{key.partition("/")[0] if "/" in key else "" for key, _ in side} for side in sides]
    divided = [names if all(map(SPLIT.fullmatch, names)) else set() for names in folders]
    chosen, split = choose_split(set().union(*divided), wanted, where)
    if chosen is None:
        return list(sides), split
    kept = [
        [(key[len(chosen) + 1 :], file) for key, file in side if key.startswith(f"{chosen}/")] if names else side
        for side, names in zip(sides, divided, strict=True)
    ]
    keys = {key for side, names in zip(kept, divided, strict=True) if names for key, _ in side}
    return [[(key, file) for key, file in side if key in keys] for side in kept], split  # an undivided side too

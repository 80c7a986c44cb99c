"""A folder of photos and masks, found as `mine folder` finds them. Each class in a mask is one true region."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from detecture.miner.classes import ClassTable, Kind
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.sources.corpus import Corpus, Item, Mask, MaskFile
from detecture.miner.sources.deep_photos import with_shared_levels
from detecture.miner.sources.files.places import Place
from detecture.miner.sources.files.splits import SPLIT, short_name
from detecture.miner.sources.folder.source import open_corpus
from detecture.miner.sources.tree import Tree
from detecture.schemas import DetectureError

from .cases import Case, Dataset, case_of_files
from .values import ZERO_CHOICE, areas_of, decode_values, numbered

TABLE = "classes.csv"
RWTD_LABELS = "labeles"  # as its download spells it
IGNORED = 255  # what many corpora write for pixels that are not to be scored


@dataclass(frozen=True)
class FolderOptions:
    """Those of `mine folder`, and what 0 means in a mask that no table explains."""

    classes: str | Path | None = None
    images: str | Path | None = None
    masks: str | Path | None = None
    void: Sequence[int] = ()
    zero_is_region: bool | None = None

    @property
    def given(self) -> bool:
        return bool(self.classes or self.images or self.masks or self.void)


def open_folder(path: Path, split: str | None, options: FolderOptions) -> Dataset:
    corpus = _corpus(path, split, options)
    for problem in (item.problem for item in corpus.items if item.problem):
        raise DetectureError(f"In {path}, {problem}.")
    items = {item.id: item for item in corpus.items}
    masks = {id_: item.mask for id_, item in items.items() if item.mask}
    if not any(items[id_].photo for id_ in masks):
        raise DetectureError(f"In {path}, no photo has a mask of the same name.")
    divided = any(corpus.split in map(short_name, Path(mask.name).parts) for mask in masks.values())
    if split and not divided and not Place(Tree(path)).find("ImageSets"):
        raise DetectureError(f"--split chooses among the splits of an export or a corpus, and {path} has none.")
    names = _names(corpus.classes)
    if names:
        two_textures = len(names) == len(corpus.classes.by_id) == 2
    else:
        two_textures = not options.void and options.zero_is_region is not False and _all_binary(masks.values(), path)

    def case(item: Item, mask: Mask) -> Case:
        with _readable(mask, path):
            if names:
                labels, found = _by_table(mask, corpus.classes, path)
            else:
                labels, found = _by_value(mask, two_textures, options, path), []
        photo = item.photo or Tree(path).file(f"images/{item.id}")  # a missing one fails when it is read
        classes = [{"class_id": id_, "class_name": names[id_]} for id_ in found]
        return case_of_files(item.id, photo.read, labels, path, classes, corpus.upright_masks)

    def read(ids: Collection[str]) -> Iterator[Case]:
        return (case(items[id_], masks[id_]) for id_ in ids)

    dataset = Dataset(
        "two-texture folder" if two_textures else "folder",
        {id_: item.base_id or id_ for id_, item in items.items()},
        read,
        two_textures,
        split=corpus.split if split or divided else None,
        names=frozenset(filter(None, names.values())),
    )
    return dataset.without(items.keys() - masks.keys(), "with no mask")


def _corpus(path: Path, split: str | None, options: FolderOptions) -> Corpus:
    misspelt = any(place.find(RWTD_LABELS) for place in Place(Tree(path)).wrapped())
    masks = options.masks or (RWTD_LABELS if misspelt else None)
    classes, home = options.classes, path.resolve()
    if not classes and SPLIT.fullmatch(home.name) and not (home / TABLE).exists() and (home.parent / TABLE).is_file():
        classes = home.parent / TABLE  # one split's folder was named in place of the corpus
    return with_shared_levels(open_corpus(path, split, classes, options.images, masks, options.void))


def _names(table: ClassTable) -> dict[int, str | None]:
    return {id_: info.name for id_, info in table.by_id.items() if info.kind != Kind.VOID}


def _by_table(mask: Mask, table: ClassTable, root: Path) -> tuple[np.ndarray, list[int]]:
    """(H, W) uint8 labels, and the class id of each."""
    values = mask.read()
    found = list(areas_of(values))
    for stray in (id_ for id_ in found if id_ not in table.by_id):
        raise DetectureError(
            f"{root}/{mask.name} holds {stray}, which is no class. List it in --classes, or pass --void {stray}."
        )
    found = [id_ for id_ in found if table.by_id[id_].kind != Kind.VOID]
    return numbered(values, found), found


def _by_value(mask: Mask, two_textures: bool, options: FolderOptions, root: Path) -> np.ndarray:
    """(H, W) uint8, where no table names the classes."""
    values, name = decode_values(cast(MaskFile, mask).file.read()), f"{root}/{mask.name}"
    areas = areas_of(values, 256)
    if two_textures:
        return (values > (min(areas) + max(areas)) / 2).view(np.uint8) + 1
    found = [value for value in areas if value not in options.void]
    if len(found) > 16 and np.median(list(areas.values())) < values.size / 2000:
        raise DetectureError(f"{name} has {len(found)} values, most on a few pixels. Save it without smoothing.")
    if found[:1] == [0] and options.zero_is_region is None:
        raise DetectureError(f"{name} holds 0, which could be a region or unlabelled pixels. {ZERO_CHOICE}")
    if len(found) > 2 and found[-1] == IGNORED and found[-2] < 64:
        raise DetectureError(
            f"{name} holds {IGNORED}, which could be a region or unlabelled pixels. "
            f"List the regions in --classes, or pass --void {IGNORED}."
        )
    return numbered(values, [value for value in found if value or options.zero_is_region])


def _all_binary(masks: Collection[Mask], root: Path) -> bool:
    """Whether no mask has a third region, as in RWTD and STLD, and some have two."""
    most = 0
    for mask in masks:
        with _readable(mask, root):
            areas = areas_of(decode_values(cast(MaskFile, mask).file.read()), 256)
        # Smoothing an edge leaves a few pixels of many greys. A third region has many pixels of one.
        between = np.array(list(areas.values())[1:-1]) / sum(areas.values())
        if len(areas) > 2 and (not 128 <= max(areas) < 2**16 or between.max() > 0.01 or between.sum() > 0.2):
            return False
        most = max(most, len(areas))
    return most > 1


@contextmanager
def _readable(mask: Mask, root: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, Unusable) as bad:
        raise DetectureError(f"{root}/{mask.name} cannot be read as a mask: {bad}.") from None

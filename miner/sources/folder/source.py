"""Photos and masks in two folders, paired by stem: a user's own, or as VOC, LabelMe, CVAT or Cityscapes has them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detecture.miner.classes import ClassTable
from detecture.miner.classes.choice import choose_classes
from detecture.miner.imaging.mask_colours import decode_classes
from detecture.miner.kinds import named_class
from detecture.miner.sources.corpus import Corpus, Photo, clean_id, pair
from detecture.miner.sources.files.places import Keyed, Place, locate, one_split, split_in
from detecture.miner.sources.files.splits import SPLIT, choose_split
from detecture.miner.sources.tree import Tree
from detecture.schemas import DetectureError

from . import labelme, layouts


class ClassMask(NamedTuple):
    """A picture of any form, which a table of classes explains."""

    file: Photo
    classes: ClassTable
    voc: bool = False

    @property
    def name(self) -> str:
        return self.file.name

    def read(self) -> np.ndarray:
        return decode_classes(self.file.read(), self.classes, self.voc)

    def stamp(self, exact: bool = False) -> object:
        return self.file.stamp(exact)


def open_corpus(
    root: str | Path = ".",
    split: str | None = None,
    classes: str | Path | None = None,
    images: str | Path | None = None,
    masks: str | Path | None = None,
    void: Sequence[int] = (),
) -> Corpus:
    """`root` is a folder or a zip. `images` and `masks` are folders below it, or paths of their own."""
    whole = Place(Tree(root))
    top = next((place for place in whole.wrapped() if _has_layout(place) or _split_folders(place)), whole)
    home = top
    if not (images or masks or _has_layout(top)) and (folders := _split_folders(top)):
        folder, split = choose_split(folders, split, top)
        home = top.below(folder or "")
    photo_place = locate(top, images) if images else home.find(*layouts.PHOTO_FOLDERS)
    mask_place = locate(top, masks) if masks else home.find(*layouts.MASK_FOLDERS)
    if not mask_place and (drawn := labelme.open_drawings(photo_place or home, split, classes, void)):
        return drawn
    if not (photo_place and mask_place):
        lacking = "masks" if photo_place else "images"
        raise DetectureError(
            f"{home} has no folder called {lacking}. Give --root the corpus, or name it as --{lacking}."
        )

    split = split or split_in(photo_place)
    photo_files, mask_files = layouts.without_endings(_pictures(photo_place), _pictures(mask_place))
    (photo_files, mask_files), name = one_split([photo_files, mask_files], split, top)
    if lists := top.find("ImageSets/Segmentation"):
        photo_files, mask_files, name = _listed_split(lists, split, photo_files, mask_files)
    items = pair(photo_files, mask_files)
    cityscapes = bool(mask_files) and "_gtFine_label" in mask_files[0][1].name
    official = cityscapes and layouts.is_cityscapes(items)
    voc = mask_place.name.lower().startswith("segmentationclass")

    own = layouts.listed_classes([home, top], classes)
    if not own and (cityscapes or voc):
        own = layouts.cityscapes_classes(mask_files[0][1].name) if cityscapes else layouts.voc_classes(items)
    table = choose_classes(own, classes, void)
    if voc and 255 not in table.by_id:
        table = ClassTable([*table.by_id.values(), named_class(255, "void")])
    _refuse_coco_stuff(table, top)
    items = pair(photo_files, mask_files, partial(ClassMask, classes=table, voc=voc))
    settings = {"images": photo_place.name, "masks": mask_place.name}
    return Corpus(items, table, name, whole.tree.path, terms="cityscapes" if official else "own", settings=settings)


def _has_layout(place: Place) -> bool:
    return bool(place.find(*layouts.PHOTO_FOLDERS, *layouts.MASK_FOLDERS))


def _split_folders(place: Place) -> list[str]:
    """Folders such as `train`, each with its own `images` and `masks`."""
    return [name for name in place.children() if SPLIT.fullmatch(name) and _has_layout(place.below(name))]


def _pictures(place: Place) -> Keyed:
    if not (pictures := place.pictures()):
        raise DetectureError(f"{place} holds no pictures. Check --root, --images and --masks; for JSON, try coco.")
    return pictures


def _listed_split(lists: Place, wanted: str | None, photos: Keyed, masks: Keyed) -> tuple[Keyed, Keyed, str]:
    """VOC names each split's images in a text file. CVAT calls the only one `default`."""
    names = [name.removesuffix(".txt") for name in lists.children() if name.endswith(".txt")]
    chosen, split = choose_split([] if names == ["default"] else names, wanted, lists)
    if chosen is None:
        return photos, masks, split
    lines = lists.below(f"{chosen}.txt").file().read().decode("utf-8-sig", "surrogateescape").splitlines()
    listed = {clean_id(line.strip()) for line in lines}
    return [one for one in photos if one[0] in listed], [one for one in masks if one[0] in listed], split


def _refuse_coco_stuff(table: ClassTable, top: Place) -> None:
    names = [table.by_id[id_].name for id_ in (0, 1, 92, 182) if id_ in table.by_id]
    if names == ["unlabeled", "person", "banner", "wood"]:
        raise DetectureError(
            f"The classes of {top} are COCO-Stuff's, whose masks hold each id less one. Mine it with the source coco."
        )

"""Where a corpus keeps its photos and its masks."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from detecture.miner.imaging.mask_files import ARRAY_SUFFIXES, MASK_SUFFIXES
from detecture.miner.imaging.photos import LOSSY_SUFFIXES, SUFFIXES
from detecture.miner.sources.corpus import clean_id
from detecture.miner.sources.files.places import Keyed, Place, locate, split_first, split_in
from detecture.miner.sources.files.splits import SPLIT, choose_split
from detecture.miner.sources.tree import File
from detecture.miner.support.progress import say
from detecture.schemas import DetectureError

from .roles import Role, is_for_show, less_role, role_of

# These come first, in this order. Any other folder is known by the words in its name.
PHOTO_FOLDERS = ("JPEGImages", "leftImg8bit", "imgsFine/leftImg8bit", "images", "img_dir", "photos", "imgs")
MASK_FOLDERS = ("SegmentationClassPNG", "SegmentationClass", "gtFine", "masks", "labels", "annotations", "ann_dir")
_DEEPEST = 4  # folders above a part


class Part(NamedTuple):
    """A folder of photos with its folder of masks. The two may be one."""

    name: str  # leads its files' keys
    photos: Place
    masks: Place


class Layout(NamedTuple):
    top: Place
    home: Place  # the top, or the folder of the chosen split
    parts: Sequence[Part]
    split: str | None  # as far as it is known

    @property
    def is_one_folder(self) -> bool:
        photos, masks = self.parts[0].photos, self.parts[0].masks
        return _path(photos) == _path(masks) and photos.pattern == masks.pattern

    def __str__(self) -> str:
        photos, masks = (clean_id(os.path.relpath(str(place), self.top.tree.path)) for place in self.parts[0][1:])
        more = f", and {len(self.parts) - 1:,} more like that" if len(self.parts) > 1 else ""
        if _path(self.parts[0].photos) == _path(self.parts[0].masks):
            return f"beside their photos{'' if photos == '.' else f' in {photos}'}{more}"
        return f"in {masks}, with photos in {photos}{more}"

    def photos(self) -> Keyed:
        return self._keyed([(part.photos, part.masks) for part in self.parts], SUFFIXES)

    def masks(self, suffixes: Collection[str] = MASK_SUFFIXES) -> Keyed:
        """Less arrays that have a picture beside them, since tools write both."""
        files = self._keyed([(part.masks, part.photos) for part in self.parts], suffixes)
        exact = {key for key, file in files if not file.name.lower().endswith((*ARRAY_SUFFIXES, *LOSSY_SUFFIXES))}
        return [(key, file) for key, file in files if not (file.name.lower().endswith(ARRAY_SUFFIXES) and key in exact)]

    def folders_above(self, masks: Iterable[File]) -> Iterator[list[Place]]:
        """For each folder of masks, where its list of classes may lie: the home, the top, and then upwards from it."""
        tree = self.top.tree
        for root, folder in dict.fromkeys((file.root, file.name.rpartition("/")[0]) for file in masks):
            names = folder.split("/") if root == str(tree.path) else []
            yield [self.home, self.top, *(Place(tree, "/".join(names[:depth])) for depth in range(len(names), -1, -1))]

    def _keyed(self, places: list[tuple[Place, Place]], suffixes: Collection[str]) -> Keyed:
        """No file is on both sides: where one folder lies in the other, the inner one keeps its files."""
        files: Keyed = []
        for part, (place, other) in zip(self.parts, places, strict=True):
            found, outer, inner = place.keyed(suffixes), _path(place), _path(other)
            if inner != outer and inner.is_relative_to(outer):
                below = clean_id(f"{inner.relative_to(outer).as_posix()}/")
                found = [(key, file) for key, file in found if not key.startswith(below)]
            elif inner == outer and other.pattern and not place.pattern:
                taken = {file.name[len(other.folder) :].lstrip("/") for file in other.files(suffixes)}
                found = [(key, file) for key, file in found if file.name[len(place.folder) :].lstrip("/") not in taken]
            files += [(f"{part.name}/{key}" if part.name else key, file) for key, file in found]
        return split_first(files) if self.parts[0].name else files


def find_layout(whole: Place, split: str | None, images: str | Path | None, masks: str | Path | None) -> Layout:
    """`images` and `masks` are the user's folders. Where no folder of masks is found, it is taken to be the photos'."""
    wrapped = list(whole.wrapped())
    home = top = next((place for place in wrapped if _has_usual_folder(place) or _split_folders(place)), whole)
    if not (images or masks or _has_usual_folder(top)) and _split_folders(top):
        home, split = _choose_folder(top, split)
    if images or masks:
        parts = _named_parts(top, images, masks)
    else:
        start = home if home != whole or _has_usual_folder(whole) else next(filter(_sides, wrapped), wrapped[-1])
        parts = list(_parts(start, "", None, None))
    if not parts:
        photos = home.find(*PHOTO_FOLDERS) or home
        parts = [Part("", photos, photos)]
    return Layout(top, home, parts, split or (None if parts[0].name else split_in(parts[0].photos)))


def _path(place: Place) -> Path:
    return Path(os.path.realpath(str(place)))


def _has_usual_folder(place: Place) -> bool:
    return bool(place.find(*PHOTO_FOLDERS, *MASK_FOLDERS))


def _split_folders(place: Place) -> list[str]:
    """Folders such as `train`, each with its own `images` and `masks`."""
    return [name for name in place.children() if SPLIT.fullmatch(name) and _has_usual_folder(place.below(name))]


def _choose_folder(top: Place, wanted: str | None) -> tuple[Place, str]:
    """Beside a split's folder, any folder with photos and masks is a split too."""
    splits = _split_folders(top)
    others = [one.name for one in top.folders() if one.name not in splits and _has_usual_folder(one)]
    folder, split = choose_split([*splits, *others] if wanted else splits, wanted, top)
    if others and not wanted:
        say(f"Left out beside {folder}: {', '.join(others[:20])}. --split chooses one of those.")
    return top.below(folder or ""), split


def _named_parts(top: Place, images: str | Path | None, masks: str | Path | None) -> list[Part]:
    try:
        photos, labels = (locate(top, option) if option else None for option in (images, masks))
    except DetectureError:  # they may name the folders within each scene's
        if parts := list(_parts(top, "", images, masks)):
            return parts
        raise
    if labels and labels.pattern and not photos and not _by_role(top, Role.PHOTO):
        photos = labels._replace(pattern="")
    photos = photos or next(iter(_by_role(top, Role.PHOTO)), top)
    return [Part("", photos, labels or next(iter(_by_role(top, Role.MASK)), photos._replace(pattern="")))]


def _parts(place: Place, name: str, images: str | Path | None, masks: str | Path | None) -> Iterator[Part]:
    """Those of this folder, or else those of each folder in it."""
    if found := _sides(place, images, masks):
        yield from (part._replace(name=f"{name}/{part.name}".strip("/")) for part in found)
    elif name.count("/") < _DEEPEST and (images or masks or not _has_drawings(place)):
        for folder in place.folders():
            yield from _parts(folder, f"{name}/{folder.name}", images, masks)


def _has_drawings(place: Place) -> bool:
    """LabelMe's files beside their photos come before any copy in another layout that lies below them."""
    names = [os.path.splitext(name) for name in (place.find(*PHOTO_FOLDERS) or place).children()]
    return not {stem for stem, suffix in names if suffix == ".json"}.isdisjoint(
        stem for stem, suffix in names if suffix.lower() in SUFFIXES
    )


def _sides(place: Place, images: str | Path | None = None, masks: str | Path | None = None) -> list[Part]:
    """Folders that belong together: the only two, or those whose names agree, as train and train_labels do."""
    photos, labels = (
        list(filter(None, [place.find(Path(option).as_posix())])) if option else _by_role(place, role)
        for option, role in ((images, Role.PHOTO), (masks, Role.MASK))
    )
    if len(photos) == len(labels) == 1:
        return [Part("", photos[0], labels[0])]
    plain = [folder for folder in place.folders() if not role_of(folder.name)] if labels else []
    namesakes = [
        Part(split_in(label) or less_role(label.name), photo, label)
        for label in labels
        for photo in [one for one in photos if less_role(one.name) == less_role(label.name)]
        or [one for one in plain if less_role(one.name) == less_role(label.name)]
    ]
    if namesakes and len({part.name for part in namesakes}) == len(namesakes):
        return namesakes
    if photos and labels:
        names = ", ".join(folder.name for folder in [*photos, *labels])
        raise DetectureError(f"In {place}, the photos and masks may be any of {names}. Give --images and --masks.")
    has_photos = any(os.path.splitext(name)[1].lower() in SUFFIXES for name in place.children())
    return [Part("", place, labels[0])] if len(labels) == 1 and has_photos and not images else []


def _by_role(place: Place, role: Role) -> list[Place]:
    """The usual folder, or else those whose names say so. One with pictures comes before one with other files."""
    names = PHOTO_FOLDERS if role == Role.PHOTO else MASK_FOLDERS
    children = {name.lower() for name in place.children()}
    usual = [found for name in names if name.partition("/")[0].lower() in children and (found := place.find(name))]
    if usual and (role == Role.PHOTO or _holds_pictures(usual[0])):
        return usual[:1]
    worded = [one for one in place.folders() if role_of(one.name) == role]
    worded = [one for one in worded if not is_for_show(one.name)] or ([] if usual else worded)
    return (
        [one for one in usual if _holds_pictures(one)][:1]
        or list(filter(_holds_pictures, worded))
        or usual[:1]
        or worded
    )


def _holds_pictures(place: Place) -> bool:
    here = any(os.path.splitext(name)[1].lower() in MASK_SUFFIXES for name in place.children())
    return here or bool(place.files(MASK_SUFFIXES))

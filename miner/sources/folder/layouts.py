"""Where labelling tools and corpora put their photos, masks and class lists."""

import re
from collections.abc import Sequence
from pathlib import Path

from detecture.miner.classes import ClassInfo, Kind
from detecture.miner.classes.files import parse_classes
from detecture.miner.kinds import named_class
from detecture.miner.sources.corpus import Item
from detecture.miner.sources.files.places import Keyed, Place
from detecture.miner.support.progress import say

PHOTO_FOLDERS = ("JPEGImages", "leftImg8bit", "imgsFine/leftImg8bit", "images", "img_dir", "photos", "imgs")
MASK_FOLDERS = ("SegmentationClassPNG", "SegmentationClass", "gtFine", "masks", "labels", "annotations", "ann_dir")
_TOOLS_LISTS = ("labelmap.txt", "class_names.txt", "label_colors.txt", "id2label.json", "class_dict.csv")
_CLASS_FILES = ("classes.csv", *_TOOLS_LISTS, "objectInfo150.txt", "classes.txt", "labels.txt")
_CITYSCAPES_MASKS = ("_gtFine_labelIds", "_gtFine_labelTrainIds")
_MASK_ENDINGS = ("_mask", "_label", "_seg", "_gt", "_L", ".jpg", ".jpeg", ".png")

_VOC = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person "
    "pottedplant sheep sofa train tvmonitor"
)
_CITYSCAPES = (
    "unlabeled,ego vehicle,rectification border,out of roi,static,dynamic,ground,road,sidewalk,parking,rail track,"
    "building,wall,fence,guard rail,bridge,tunnel,pole,polegroup,traffic light,traffic sign,vegetation,terrain,sky,"
    "person,rider,car,truck,bus,caravan,trailer,train,motorcycle,bicycle"
)
_CITYSCAPES_TRAINED = (7, 8, 11, 12, 13, 17, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 31, 32, 33)
_CITYSCAPES_ID = re.compile(
    "(aachen|berlin|bielefeld|bochum|bonn|bremen|cologne|darmstadt|dusseldorf|erfurt|frankfurt|hamburg|hanover|jena|"
    "krefeld|leverkusen|lindau|mainz|monchengladbach|munich|munster|strasbourg|stuttgart|tubingen|ulm|weimar|zurich)"
    r"_\d{6}_\d{6}"
)


def without_endings(photos: Keyed, masks: Keyed) -> tuple[Keyed, Keyed]:
    """Keys that pair: less Cityscapes' endings, or an ending such as `_mask` that only the masks all have."""
    for ending in _CITYSCAPES_MASKS:  # instance and colour maps lie beside them
        if chosen := [(key.removesuffix(ending), file) for key, file in masks if key.endswith(ending)]:
            return [(key.removesuffix("_leftImg8bit"), file) for key, file in photos], chosen
    for ending in _MASK_ENDINGS:
        if all(key.endswith(ending) for key, _ in masks) and not any(key.endswith(ending) for key, _ in photos):
            return photos, [(key.removesuffix(ending), file) for key, file in masks]
    return photos, masks


def listed_classes(folders: Sequence[Place], table: str | Path | None) -> list[ClassInfo]:
    """The classes of the list in one of these folders. The user's `table` amends only a tool's own list."""
    for folder in folders:
        if found := folder.find(*(_TOOLS_LISTS if table else _CLASS_FILES)):
            if not table:
                say(f"Classes: {found}.")
            return parse_classes(found.file().read(), str(found))
    return []


def is_cityscapes(items: Sequence[Item]) -> bool:
    return all(_CITYSCAPES_ID.fullmatch(item.id) for item in items)


def cityscapes_classes(mask_name: str) -> list[ClassInfo]:
    classes = [named_class(id_, name) for id_, name in enumerate(_CITYSCAPES.split(","))]
    classes[4:6] = [info._replace(kind=Kind.OBJECT) for info in classes[4:6]]  # static and dynamic are clutter
    if "TrainIds" not in mask_name:
        return classes
    return [named_class(255, "void"), *(classes[of]._replace(id=id_) for id_, of in enumerate(_CITYSCAPES_TRAINED))]


def voc_classes(items: Sequence[Item]) -> list[ClassInfo]:
    """PASCAL VOC's own classes, for its own photos: it comes with no list."""
    is_voc = all(re.fullmatch(r"20(0[789]|1[012])_\d{6}", item.id) for item in items)
    return [named_class(id_, name) for id_, name in enumerate(_VOC.split())] if is_voc else []

"""A folder's classes: from a list that lies in it, from a well-known corpus's own, or from the names of its labels."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import nullcontext, suppress
from fnmatch import filter as matching
from functools import cache
from pathlib import Path

from detecture.miner.classes import MAX_CLASS_ID, ClassInfo, Kind
from detecture.miner.classes.files import parse_classes
from detecture.miner.kinds import name_key, named_class
from detecture.miner.sources.corpus import clean_id, stem_of
from detecture.miner.sources.files.places import Place
from detecture.miner.support.progress import say
from detecture.schemas import DetectureError

_TOOLS_LISTS = ("labelmap.txt", "class_names.txt", "label_colors.txt", "id2label.json", "class_dict.csv")
_LISTS = ("classes.csv", *_TOOLS_LISTS, "objectinfo150.txt", "classes.txt", "labels.txt", "_classes.csv")
# Files of these names may hold something else, and are then passed over.
_POSSIBLE = (
    "label_names.txt",
    "*colormap*.txt",
    "obj_class_to_machine_color.json",
    "taxonomy.json",
    "classes.json",
    "config.json",
)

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


def listed_classes(
    searches: Iterable[Iterable[Place]], table: str | Path | None, first: Sequence[str] = ()
) -> list[ClassInfo]:
    """The classes of the first list that each search finds in its folders; all must agree.

    The user's `table` amends only a tool's own list, or one with a name among the `first`.
    """

    @cache
    def list_in(folder: Place) -> tuple[Place, list[ClassInfo]] | None:
        names = {name.lower(): name for name in folder.children() if not name.endswith((".png", ".jpg"))}
        for pattern in (*first, *(_TOOLS_LISTS if table else (*_LISTS, *_POSSIBLE))):
            for place in (folder.below(names[name]) for name in matching(names, pattern)):
                with suppress(DetectureError) if pattern in _POSSIBLE else nullcontext():
                    return place, parse_classes(place.file().read(), str(place))
        return None

    lists = dict(filter(None, (next(filter(None, map(list_in, folders)), None) for folders in searches)))
    if not lists:
        return []
    (place, classes), *others = lists.items()
    if other := next((one for one, listed in others if listed != classes), None):
        raise DetectureError(f"{place} and {other} list different classes. Give --root one of their folders at a time.")
    if not table:
        say(f"Classes: {place}.")
    return classes


def numbered(labels: Collection[str], listed: Sequence[ClassInfo]) -> tuple[dict[str, int], int, list[ClassInfo]]:
    """Labels are matched to the listed names, and otherwise numbered from 1.

    Returns the id of each `name_key`, the id of pixels with no label, and the classes that had to be added.
    """
    ids, taken = {name_key(info.name): info.id for info in listed if info.name}, {info.id for info in listed}
    blank = ids.get("background", ids.get("unlabeled", MAX_CLASS_ID if 0 in taken else 0))
    spare = (id_ for id_ in range(1, MAX_CLASS_ID) if id_ not in taken)
    added = [] if blank in taken else [named_class(blank, "unlabeled")]
    for label in sorted(labels):
        if name_key(label) not in ids:
            ids[name_key(label)] = next(spare, blank)
            added.append(named_class(ids[name_key(label)], clean_id(label)))
    return ids, blank, added


def cityscapes_classes(mask_name: str) -> list[ClassInfo]:
    classes = [named_class(id_, name) for id_, name in enumerate(_CITYSCAPES.split(","))]
    classes[4:6] = [info._replace(kind=Kind.OBJECT) for info in classes[4:6]]  # static and dynamic are clutter
    if "TrainIds" not in mask_name:
        return classes
    return [named_class(255, "void"), *(classes[of]._replace(id=id_) for id_, of in enumerate(_CITYSCAPES_TRAINED))]


def voc_classes(keys: Collection[str], six_digits: bool) -> list[ClassInfo]:
    """PASCAL VOC's own classes, for its own photos: it comes with no list. In VOC2007, stems have `six_digits`."""
    stem = re.compile(rf"(20(0[789]|1[012])_){'?' if six_digits else ''}\d{{6}}")
    is_voc = 2 * sum(1 for key in keys if stem.fullmatch(stem_of(key))) > len(keys)
    return [named_class(id_, name) for id_, name in enumerate(_VOC.split())] if is_voc else []

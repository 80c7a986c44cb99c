"""The classes that are learnt, and their values in a label map."""

from collections.abc import Mapping
from itertools import chain

from pydantic import Field

from detecture.miner.classes import ClassTable, Kind
from detecture.model.partition import MOST_LABELS
from detecture.schemas import DetectureError
from detecture.schemas.base import Record

MOST_CLASSES = MOST_LABELS - 1  # scoring by name keeps one label for all other classes


class LearntClass(Record):
    label: int = Field(ge=1, le=MOST_LABELS)  # its value in label maps
    id: int  # in the user's table. It is the label too, unless it is 0 or above 255
    name: str
    kind: str
    pixels: int  # that the examples gave it


def learnt_classes(table: ClassTable, areas: Mapping[int, int]) -> list[LearntClass]:
    """Those that are not void and have an area, in the order of their labels."""
    found = [info for info in table.by_id.values() if info.kind != Kind.VOID and areas.get(info.id)]
    if len(found) > MOST_CLASSES:
        raise DetectureError(f"The masks hold {len(found)} classes. Make all but {MOST_CLASSES} void in --classes.")
    if len(found) < 2:
        held = f"one class, {found[0].name or found[0].id}" if found else "no class"
        raise DetectureError(
            f"The masks hold {held}, and it takes two. Label what surrounds it too. "
            "If that is a void class such as background, give it the kind texture in --classes."
        )
    labels = range(1, MOST_LABELS + 1)
    taken = {info.id for info in found}
    unlisted = (label for label in labels if label not in table.by_id)
    spare = chain(unlisted, (label for label in labels if label in table.by_id and label not in taken))
    classes = [
        LearntClass(
            label=info.id if info.id in labels else next(spare),
            id=info.id,
            name=info.name or f"class {info.id}",
            kind=info.kind.name.lower(),
            pixels=areas[info.id],
        )
        for info in found
    ]
    return sorted(classes, key=lambda one: one.label)

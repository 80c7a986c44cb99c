"""One table of classes for all the runs of an export."""

import colorsys
import json
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from detecture.miner.classes import Colour
from detecture.miner.kinds import name_key, plain_name
from detecture.miner.runs.selection import Selection
from detecture.schemas import Region
from detecture.schemas.export import CLASSES, ExportedClass
from detecture.schemas.files import write_file

NO_CLASS = 255  # in an 8-bit mask of class ids


class JoinedClasses:
    """The classes that the samples have.

    A single corpus keeps its ids and names, so that its exports agree with it and with each other. Otherwise classes
    with the same plain name become one, and all are numbered from 1 in alphabetical order.
    """

    def __init__(self, selections: Sequence[Selection], sources: Sequence[str]) -> None:
        seen = {
            (source, region.class_id or 0, region.class_name or "")
            for selection, source in zip(selections, sources, strict=True)
            for sample in selection.samples(pictures=False)
            for region in sample.regions
        }
        found = {(source, id_, name) for source, id_, name in seen if name}
        self.has_classless_regions = found != seen
        ids, names = {id_ for _, id_, _ in found}, {name for *_, name in found}
        one_table = len({one.corpus for one in selections}) == 1 or len({_table_of(one) for one in selections}) == 1
        one_to_one = len(ids) == len(names) == len({one[1:] for one in found})
        self.renumbered = bool(found) and not (one_table and one_to_one and max(ids) < NO_CLASS)
        if not self.renumbered:
            self._classes = {name: (id_, name) for _, id_, name in found}
        else:
            self._classes = _joined({(source, name) for source, _, name in found})
        called = defaultdict[tuple[int, str], dict[str, list[str]]](dict)
        for source, name in sorted({(source, name) for source, _, name in found}):
            called[self._classes[name]].setdefault(source, []).append(name)
        self.table = [
            ExportedClass(id=id_, name=name, colour=_colour(name), sources=called[id_, name])
            for id_, name in sorted(called)
        ]

    def applied_to(self, region: Region) -> Region:
        id_, name = self._classes[region.class_name] if region.class_name else (None, None)
        return region.replace(class_id=id_, class_name=name)

    def write(self, folder: Path) -> None:
        write_file(folder / CLASSES, json.dumps([one.model_dump() for one in self.table], indent=1))


def _table_of(selection: Selection) -> str | None:
    return selection.run.info.settings.get("classes")


def _joined(named: set[tuple[str, str]]) -> dict[str, tuple[int, str]]:
    """From (source, name) pairs. What one source tells apart, such as "rock, wet" and "rock, dry", stays apart."""
    plain = {name: name_key(plain_name(name)) or name for _, name in named}
    meanings = Counter((source, key) for source, key, _ in {(s, plain[name], name_key(name)) for s, name in named})
    plain |= {name: name_key(name) or name for source, name in named if meanings[source, plain[name]] > 1}
    ids = {name: id_ for id_, name in enumerate(sorted(set(plain.values())), 1)}
    return {name: (ids[plain[name]], plain[name]) for name in plain}


def _colour(name: str) -> Colour:
    """By the name, so that a class looks the same in every export."""
    hue, saturation, value, _ = zlib.crc32(name.encode(errors="replace")).to_bytes(4)
    red, green, blue = colorsys.hsv_to_rgb(hue / 256, 0.5 + saturation / 510, 140 + value * 0.45)
    return round(red), round(green), round(blue)

"""A run's classes, from the corpus's own list, the user's table and the user's void values."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from detecture.miner.kinds import name_key
from detecture.schemas import DetectureError

from . import MAX_CLASS_ID, ClassInfo, ClassTable, Kind
from .files import MAX_BYTES, parse_classes


def read_classes(path: str | Path) -> list[ClassInfo]:
    file = Path(path).expanduser()
    if not file.exists() or file.is_dir():
        raise DetectureError(f"{path} is not a file. Give --classes a table of id, name and kind.")
    with file.open("rb") as opened:
        return parse_classes(opened.read(MAX_BYTES + 1), str(path))


def choose_classes(own: Iterable[ClassInfo], table: str | Path | None, void: Sequence[int] = ()) -> ClassTable:
    classes = {info.id: info for info in own}
    if table is not None:
        classes = _amended(classes, read_classes(table))
    for id_ in void:
        if id_ < 0 or id_ in (2**31 - 1, 2**32 - 1):  # these are void in any mask
            continue
        if id_ > MAX_CLASS_ID:
            raise DetectureError(f"--void {id_} is not a class id: those run up to {MAX_CLASS_ID}.")
        classes[id_] = classes.get(id_, ClassInfo(id_, "void", Kind.VOID))._replace(kind=Kind.VOID)
    return ClassTable(classes.values())


def _amended(own: dict[int, ClassInfo], table: list[ClassInfo]) -> dict[int, ClassInfo]:
    """A table that agrees with the corpus's names amends its list. Any other numbers the classes anew."""
    names = {id_: name_key(info.name or "") for id_, info in own.items()}
    agrees = all(name_key(info.name) == names[info.id] for info in table if info.name and info.id in own)
    colours = {names[id_]: info.colour for id_, info in own.items()}
    classes = dict(own) if agrees else {id_: info for id_, info in own.items() if info.kind == Kind.VOID}
    stated = {info.colour for info in table}
    for info in table:
        known = own.get(info.id, info) if agrees else info
        name, kind = info.name or known.name, known.kind if info.kind == Kind.UNKNOWN else info.kind
        classes[info.id] = ClassInfo(info.id, name, kind, info.colour or colours.get(name_key(name or "")))
    listed = {info.id for info in table if info.colour}
    # A colour that the table gives to one class is no other's.
    return {
        id_: info._replace(colour=None) if info.colour in stated and id_ not in listed else info
        for id_, info in classes.items()
    }

"""ADE20K's 150 classes, whose names also tell the kinds of other corpora's classes."""

import tomllib
from pathlib import Path

from . import ClassInfo, ClassTable, Kind


def ade20k_classes(kinds: str = "paper") -> ClassTable:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    stated = {name: Kind[kind.upper()] for kind, names in table[kinds].items() for name in names}
    classes = [ClassInfo(id_, name, stated.get(name, Kind.OBJECT)) for id_, name in enumerate(table["names"], 1)]
    return ClassTable([ClassInfo(0, "void", Kind.VOID), *classes])

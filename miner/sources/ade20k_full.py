"""The full ADE20K of 2021: a `_seg.png` and a JSON file beside each photo, and some three thousand classes."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from detecture.miner.classes import MAX_CLASS_ID, ClassInfo, ClassTable, Kind
from detecture.miner.classes.choice import choose_classes
from detecture.miner.imaging.legend import Legend, ids_of_colours
from detecture.miner.imaging.masks import decode_mask_pixels
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.kinds import named_class, plain_name
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError

from .ade20k import OFFICIAL_STEM
from .corpus import Corpus, MaskFile, clean_id, keyed, pair
from .files.splits import SPLIT, choose_split, short_name
from .tree import File, Tree


class SegMask(MaskFile):
    """The class is (R // 10) · 256 + G. Blue tells instances apart."""

    def read(self) -> np.ndarray:
        pixels = decode_mask_pixels(self.file.read())
        if pixels.ndim == 2:
            raise Unusable(Reason.UNREADABLE_MASK, "a _seg.png must be an RGB picture")
        return ids_of_colours(pixels, _legend(), bits=0xFFFF)


def open_corpus(root: str | Path, split: str | None = None, classes: str | Path | None = None) -> Corpus:
    """`root` is a folder or a zip, with the scenes at any depth."""
    tree = Tree(root)
    files = tree.files("", (".jpg", ".jpeg", "_seg.png", ".json"))
    splits = {name for file in files if file.name.endswith("_seg.png") and (name := _split_of(file))}
    spelt, split = choose_split(splits, split, tree.path)
    files = [file for file in files if not spelt or (_split_of(file) or "train") == spelt]
    masks = keyed([file for file in files if file.name.endswith("_seg.png")], "", "_seg")
    if not masks:
        raise DetectureError(f"{tree.path} has no _seg.png files. For ADEChallengeData2016, the source is ade20k.")
    photos = keyed([file for file in files if file.name.lower().endswith((".jpg", ".jpeg"))], "")
    items = pair(photos, masks, SegMask)
    scenes = {key for key, _ in masks}
    own, seen = _classes([file for key, file in keyed(files, "") if key in scenes and file.name.endswith(".json")])
    table = _rest_as_objects(choose_classes(own, classes), seen)
    return Corpus(items, table, split, tree.path, layout=f"the full ADE20K's layout, split {split}")


def _split_of(file: File) -> str | None:
    """As its name says, or else a folder. The ADE_frame scenes, whose names say none, are for training."""
    *folders, name = file.name.split("/")
    if official := OFFICIAL_STEM.match(name):
        return official[1]
    stated = next(filter(SPLIT.fullmatch, folders), "train" if name.startswith("ADE_frame_") else None)
    return stated and short_name(stated)


def _classes(files: Sequence[File]) -> tuple[list[ClassInfo], Counter[int]]:
    """The classes that the scenes' JSON files name, less parts, and the number of scenes that have each."""
    names, seen = {0: "void"}, Counter[int]()
    with progress("Reading classes", len(files)) as advance:
        for file in files:
            try:
                objects = json.loads(file.read().decode(errors="replace"))["annotation"]["object"]  # some are Latin-1
                wholes = [one for one in objects if not one.get("parts", {}).get("part_level")]
                found = {int(one["name_ndx"]): clean_id(str(one["name"])) for one in wholes}
            except OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError:
                say(f"{file.name} is not ADE20K's JSON: a scene with a class that only it names will not be scored.")
                found = {}
            names |= {id_: name for id_, name in found.items() if id_ not in names}
            seen.update(found.keys())
            advance(1)
    return [named_class(id_, name) for id_, name in names.items() if 0 <= id_ <= MAX_CLASS_ID], seen


def _rest_as_objects(table: ClassTable, seen: Counter[int]) -> ClassTable:
    """The long tail is nearly all objects, and taking a class for one can only lower a score."""
    rest = sorted((one for one in table.by_id.values() if one.kind == Kind.UNKNOWN), key=lambda one: -seen[one.id])
    if rest:
        names = ", ".join(plain_name(info.name or str(info.id)) for info in rest[:10])
        say(
            f"Counted as objects for want of a known kind: {counted(len(rest), 'name')}, most often {names}. "
            "`detecture-miner classes` drafts a table to change that."
        )
    return ClassTable([*table.by_id.values(), *(info._replace(kind=Kind.OBJECT) for info in rest)])


@cache
def _legend() -> Legend:
    codes = np.arange(1 << 16)
    return Legend(codes, ((codes & 255) // 10 * 256 + (codes >> 8)).astype(np.uint16))

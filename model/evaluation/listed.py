"""Data listed in a JSON file: the Detecture authors' `metadata.json`, or the `regions.json` of a masks export."""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path, PureWindowsPath

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

from detecture.miner.imaging.masks import decode_mask_pixels
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.support.text import read_text
from detecture.schemas import DetectureError, Region
from detecture.schemas.base import Record
from detecture.schemas.errors import first_problem

from .cases import Case, Dataset, case_of_files, unique_ids

INDEXES = ("metadata.json", "regions.json")


class Texture(Record):
    description: str | None = None
    mask_path: str


class ListedPhoto(Record):
    """One photo, with either a mask for each texture or one label map."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    image_path: str
    id: str | None = None
    base_id: str | None = None
    source: str = ""
    source_split: str = ""
    textures: list[Texture] = Field([], max_length=255)
    mask_path: str | None = None
    regions: list[Region] = []

    @property
    def name(self) -> str:
        return self.id or PureWindowsPath(self.image_path).stem


def open_index(index: Path) -> Dataset:
    try:
        entries = TypeAdapter(list[ListedPhoto]).validate_python(json.loads(read_text(index)))
    except ValidationError as error:
        raise DetectureError(f"{index} is not a list of photos with their masks ({first_problem(error)}).") from None
    except (ValueError, RecursionError) as error:
        raise DetectureError(f"{index} is not valid JSON ({error}).") from None

    def read(ids: Collection[str]) -> Iterator[Case]:
        return (_case(entry, index) for entry in entries if entry.name in ids)

    base_ids = unique_ids([(entry.name, entry.base_id or entry.name) for entry in entries], index)
    mined = any(entry.base_id for entry in entries)  # our own exports, whose count is never given
    two_textures = not mined and {len(entry.textures) for entry in entries} == {2}
    texts = [texture.description for entry in entries for texture in entry.textures]
    texts += [region.class_name or region.description for entry in entries for region in entry.regions]
    origins = frozenset((entry.source, entry.source_split) for entry in entries if entry.source)
    return Dataset(index.name, base_ids, read, two_textures, names=frozenset(filter(None, texts)), origins=origins)


def _case(entry: ListedPhoto, index: Path) -> Case:
    facts: list[dict[str, object]]
    if entry.mask_path:
        labels = _mask(entry.mask_path, index).astype(np.uint8)
        facts = [region.model_dump(exclude={"label", "area", "area_fraction"}) for region in entry.regions]
    else:
        labels, facts = _painted(entry, index), [{"description": texture.description} for texture in entry.textures]
    if not labels.any():
        raise DetectureError(f"{index}: {entry.name} has no true region. Mend it, or take it out of the data.")
    return case_of_files(entry.name, _located(entry.image_path, index).read_bytes, labels, index, facts)


def _painted(entry: ListedPhoto, index: Path) -> np.ndarray:
    """(H, W) uint8. As the authors read them: a mask is what lies above 127, and a later one wins an overlap."""
    labels = np.zeros((1, 1), np.uint8)
    for label, texture in enumerate(entry.textures, 1):
        mask = _mask(texture.mask_path, index)
        if label > 1 and mask.shape != labels.shape:
            raise DetectureError(f"{index}: the masks of {entry.name} differ in size.")
        labels = np.where(mask > (127 if mask.max() > 127 else 0), np.uint8(label), labels)
    return labels


def _mask(written: str, index: Path) -> np.ndarray:
    path = _located(written, index)
    try:
        pixels = decode_mask_pixels(path.read_bytes())
    except FileNotFoundError:
        raise DetectureError(f"{index} names the mask {written}, which is not there or beside that file.") from None
    except Unusable as bad:
        raise DetectureError(f"{path} cannot be read as a mask: {bad}.") from None
    return pixels.max(axis=2) if pixels.ndim == 3 else pixels


def _located(written: str, index: Path) -> Path:
    """The authors' paths are those of their own machine. Failing the path itself, take its longest end that is here."""
    parts = PureWindowsPath(written).parts  # splits at either kind of slash
    ends = (index.parent.joinpath(*parts[start:]) for start in range(len(parts)))
    return next((path for path in (index.parent / written, *ends) if os.path.isfile(path)), index.parent / written)

"""A Hugging Face dataset with a column of photos and a column of masks, on the Hub or in a folder."""

import io
import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import datasets
import pyarrow as pa
from huggingface_hub.constants import HF_HUB_CACHE

from detecture.miner.classes.choice import choose_classes
from detecture.miner.support.timeouts import bound_hub_timeouts
from detecture.schemas import DetectureError

from .corpus import Corpus, Item, clean_id
from .files.places import Place
from .files.splits import choose_split
from .folder.class_lists import listed_classes
from .folder.pictures import class_masks
from .origins import likely_terms, terms_of_dataset
from .tree import Tree

_PHOTO_COLUMNS = ("image", "photo", "img", "pixel_values")
_MASK_COLUMNS = ("mask", "annotation", "label", "labels", "segmentation", "label_map")


@dataclass(frozen=True, eq=False)
class Column:
    """Pictures in a table that is mapped from files, and is pickled as their paths."""

    table: Any
    name: str
    folders: tuple[str, ...]  # where a cell that holds only a path may point
    version: int  # changes with the files


@dataclass(frozen=True, slots=True)
class Cell:
    row: int
    column: Column

    @property
    def name(self) -> str:
        return f"{self.column.name} of row {self.row}"

    def open(self) -> IO[bytes]:
        return io.BytesIO(self.read())

    def read(self) -> bytes:
        content, path = self.parts()
        if content.is_valid:
            return content.as_py()
        if not path:
            raise OSError("the cell is empty")
        if not os.path.abspath(path).startswith(self.column.folders) or not os.path.isfile(path):
            raise OSError("the cell holds no picture, and its path is not a file of the dataset")
        return Path(path).read_bytes()

    def stamp(self, exact: bool = False) -> object:
        if exact:
            with suppress(OSError):
                return zlib.crc32(self.read())
        content, path = self.parts()
        status = os.stat(path) if path and not content.is_valid and os.path.isfile(path) else None
        return self.row, self.column.version, status and (status.st_size, status.st_mtime_ns)

    def parts(self) -> tuple[pa.Scalar, str | None]:
        cell = self.column.table.column(self.column.name)[self.row]
        is_struct = isinstance(cell, pa.StructScalar) and cell.is_valid
        return (cell["bytes"], cell["path"].as_py()) if is_struct else (cell, None)


def open_corpus(
    root: str | Path,
    split: str | None = None,
    classes: str | Path | None = None,
    void: Sequence[int] = (),
    photo_column: str | None = None,
    mask_column: str | None = None,
) -> Corpus:
    """`root` is a folder, or a Hub id such as `owner/name` or `owner/name:config`."""
    folder = Path(root).expanduser()
    local = folder.resolve() if folder.exists() else None
    if not local and not re.fullmatch(r"\w[\w.-]*/[\w.-]+(:[\w.-]+)?", folder.as_posix()):
        raise DetectureError(f"{root} is neither a folder nor a Hub id such as owner/name.")
    own = listed_classes([[Place(Tree(local))]], classes) if local and local.is_dir() else []
    table = choose_classes(own, classes, void)
    loaded = _load(local, folder.as_posix())
    spelt, split = choose_split(list(loaded) if isinstance(loaded, dict) else [], split, root)
    dataset = loaded[spelt] if spelt else loaded

    pictures = [field.name for field in dataset.data.schema if _holds_pictures(field.type)]
    photo_column = _column(root, "photo", photo_column, [one for one in pictures if one != mask_column], _PHOTO_COLUMNS)
    mask_column = _column(root, "mask", mask_column, [one for one in pictures if one != photo_column], _MASK_COLUMNS)
    # A user's own dataset may point anywhere. A stranger's must not make us read the user's photos.
    caches = (os.path.abspath(one) + os.sep for one in (HF_HUB_CACHE, datasets.config.HF_DATASETS_CACHE))
    folders = ("",) if local else tuple(caches)
    statuses = (os.stat(file["filename"]) for file in dataset.cache_files)
    version = sum(status.st_size + status.st_mtime_ns for status in statuses)
    photos, masks = (Column(dataset.data, name, folders, version) for name in (photo_column, mask_column))
    ids = _ids(photos, split)
    cells = [Cell(row, masks) for row in range(len(ids))]
    as_mask = class_masks(cells, table)
    items = [Item(id_, Cell(cell.row, photos), as_mask(cell)) for id_, cell in zip(ids, cells, strict=True)]
    settings = {"photo_column": photo_column, "mask_column": mask_column, "dataset": None if local else str(root)}
    terms = terms_of_dataset(dataset.info.dataset_name if local else str(root)) or likely_terms(_names(photos))[0]
    if "scene_category" in dataset.column_names:  # scene_parse_150's own column; its photos keep no names
        terms = "ade20k"
    layout = f"photos in the column {photo_column} and masks in {mask_column}"
    return Corpus(items, table, split, local, terms=terms, settings=settings, layout=layout)


def _load(local: Path | None, id_: str) -> Any:
    bound_hub_timeouts()
    try:
        if local and any((local / name).exists() for name in ("dataset_dict.json", "state.json")):
            return datasets.load_from_disk(str(local))
        if local and local.is_file():
            return datasets.Dataset.from_parquet(str(local))
        return datasets.load_dataset(str(local)) if local else datasets.load_dataset(*id_.split(":"))
    except Exception as error:  # each format and the network fail in their own ways
        cause = " ".join(str(error.__cause__ or error).split())[:300].rstrip(".")
        raise DetectureError(f"{local or id_} cannot be loaded as a dataset: {cause}.") from None


def _holds_pictures(type_: pa.DataType) -> bool:
    """The Image feature's layout, whether or not the feature survived, or plain bytes."""
    if pa.types.is_struct(type_):
        return {field.name for field in type_} == {"bytes", "path"}
    return pa.types.is_binary(type_) or pa.types.is_large_binary(type_)


def _column(root: object, role: str, named: str | None, pictures: list[str], usual: Sequence[str]) -> str:
    likely = [name for name in pictures if name.lower() in usual] or (pictures if role == "mask" else [])
    if named in pictures or (named is None and len(likely) == 1):
        return named or likely[0]
    mend = f"Give --{role}-column one of {', '.join(pictures)}" if pictures else "It needs two columns of pictures"
    raise DetectureError(
        f"{root} has no column of {role}s{f' called {named}' if named else ' that is plain to tell'}. {mend}."
    )


def _ids(photos: Column, split: str) -> list[str]:
    """The stems of the photos' files if the dataset kept them and none repeats, and otherwise the rows' numbers."""
    paths = (Cell(row, photos).parts()[1] for row in range(len(photos.table)))
    stems = [clean_id(Path(path or "").stem) for path in paths]
    return (
        stems if all(stems) and len(set(stems)) == len(stems) else [f"{split}_{row:06d}" for row in range(len(stems))]
    )


def _names(photos: Column) -> list[str]:
    """Whatever may be the photos' file names: their paths, and the columns of text that are called so."""
    names = [Cell(row, photos).parts()[1] for row in range(len(photos.table))]
    for field in photos.table.schema:
        if re.search(r"name|path|file|url|id$", field.name.lower()) and "string" in str(field.type).partition("<")[0]:
            names += photos.table.column(field.name).to_pylist()
    return [name for name in names if name]

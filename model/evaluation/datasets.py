"""Telling what kind of data a path holds, and reading runs and exports."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from detecture.miner.imaging.masks import decode_mask
from detecture.model.partition import Partition
from detecture.schemas import DetectureError, Export, Run, Sample
from detecture.schemas.export import EXPORT_INFO
from detecture.schemas.folders import RUN_MARKER

from .cases import TRUTH, Case, Dataset, unique_ids
from .listed import INDEXES, open_index
from .pairs import open_pairs

_TEST_SPLITS = ("test", "validation", "val")


def is_coco_file(path: Path) -> bool:
    """Whether this is a JSON object other than our own. The lists of cases that are read here are arrays."""
    if path.suffix.lower() != ".json" or path.name in (RUN_MARKER, EXPORT_INFO, "metadata.json") or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def open_dataset(path: Path, split: str | None = None) -> Dataset:
    """A run, an export, a `metadata.json` or its folder, or a folder or zip laid out as RWTD or STLD."""
    if not path.exists():
        raise DetectureError(f"{path} does not exist.")
    if is_coco_file(path):
        raise DetectureError(f"{path} is a COCO file, which holds instances. Score those with evaluate_instances.")
    if path.name in (RUN_MARKER, EXPORT_INFO):
        path = path.parent
    if (path / EXPORT_INFO).is_file():
        return _open_export(Export(path), split)
    if split is not None:
        raise DetectureError(f"--split chooses among the splits of a Hugging Face export, which {path} is not.")
    if (path / RUN_MARKER).is_file():
        run = Run(path)
        return _of_samples("run", run.samples, run.info.labelled_by == "model")
    index = next((path / name for name in INDEXES if (path / name).is_file()), path)
    return open_index(index) if index.suffix.lower() == ".json" and index.is_file() else open_pairs(path)


def _open_export(export: Export, split: str | None) -> Dataset:
    split = split or next((name for name in _TEST_SPLITS if name in export.info.splits), None)
    model_labelled = any(run.labelled_by == "model" for run in export.info.runs)
    return replace(_of_samples("export", partial(export.samples, split), model_labelled), split=split)


def _of_samples(kind: str, samples: Callable[[bool], Iterator[Sample]], model_labelled: bool) -> Dataset:
    """`samples(pictures)` goes through the data once."""

    def read(ids: Collection[str]) -> Iterator[Case]:
        for sample in samples(True):
            if sample.id in ids:
                yield Case(sample.id, sample.image, Partition(decode_mask(sample.label_map), sample.regions, TRUTH))

    base_ids = unique_ids([(sample.id, sample.base_id) for sample in samples(False)], f"The {kind}")
    return Dataset(kind, base_ids, read, model_labelled=model_labelled)

"""Telling what kind of data a path holds, and reading runs and exports."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from detecture.miner.imaging.masks import decode_mask
from detecture.model.partition import Partition
from detecture.schemas import DetectureError, Export, Run, RunInfo, Sample
from detecture.schemas.export import EXPORT_INFO
from detecture.schemas.folders import RUN_MARKER

from .cases import TRUTH, Case, Dataset, unique_ids
from .folders import FolderOptions, open_folder
from .listed import INDEXES, open_index

_TEST_SPLITS = ("test", "validation", "val")


def is_coco_file(path: Path) -> bool:
    """Whether this is a JSON object other than our own. The lists of cases that are read here are arrays."""
    if path.suffix.lower() != ".json" or path.name in (RUN_MARKER, EXPORT_INFO, "metadata.json") or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def open_dataset(path: Path, split: str | None = None, options: FolderOptions | None = None) -> Dataset:
    """A run, an export, a `metadata.json` or its folder, or else a folder or zip of photos and masks."""
    options = options or FolderOptions()
    if not path.exists():
        raise DetectureError(f"{path} does not exist.")
    if is_coco_file(path):
        raise DetectureError(f"{path} is a COCO file, which holds instances. Score those with evaluate_instances.")
    if not (dataset := _open_listed(path.parent if path.name in (RUN_MARKER, EXPORT_INFO) else path, split)):
        return open_folder(path, split, options)
    if options.given:
        raise DetectureError(f"--classes, --images, --masks and --void go with a plain folder, which {path} is not.")
    if split and not dataset.split:
        raise DetectureError(f"--split chooses among the splits of an export or a corpus, and {path} has none.")
    return dataset


def _open_listed(path: Path, split: str | None) -> Dataset | None:
    """Data that lists its own images, if this is any."""
    if (path / EXPORT_INFO).is_file():
        export = Export(path)
        split = split or next((name for name in _TEST_SPLITS if name in export.info.splits), None)
        return replace(_of_samples("export", partial(export.samples, split), export.info.runs), split=split)
    if (path / RUN_MARKER).is_file():
        run = Run(path)
        return _of_samples("run", run.samples, [run.info])
    if path.suffix.lower() == ".json" and path.is_file():
        return open_index(path)
    for part in (None, *([split] if split else _TEST_SPLITS)):  # an export of several splits has a folder for each
        for index in filter(Path.is_file, (path / (part or "") / name for name in INDEXES)):
            return replace(open_index(index), split=part)
    return None


def _of_samples(kind: str, samples: Callable[[bool], Iterator[Sample]], runs: Sequence[RunInfo]) -> Dataset:
    """`samples(pictures)` goes through the data once."""

    def read(ids: Collection[str]) -> Iterator[Case]:
        for sample in samples(True):
            if sample.id in ids:
                yield Case(sample.id, sample.image, Partition(decode_mask(sample.label_map), sample.regions, TRUTH))

    ids, names = [], set[str | None]()
    for sample in samples(False):
        ids.append((sample.id, sample.base_id))
        names.update(region.class_name or region.description for region in sample.regions)
    return Dataset(
        kind,
        unique_ids(ids, f"The {kind}"),
        read,
        model_labelled=any(run.labelled_by == "model" for run in runs),
        names=frozenset(filter(None, names)),
        origins=frozenset((run.source, run.split) for run in runs),
    )

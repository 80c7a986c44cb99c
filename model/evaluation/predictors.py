"""Where the partitions that are scored come from: a method that is run here, or another tool's files."""

from collections import defaultdict
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from detecture.miner.imaging.masks import align, resize_labels
from detecture.miner.imaging.photos import SUFFIXES, Header, check_size, decode_photo
from detecture.miner.sources.corpus import keyed
from detecture.miner.sources.tree import Tree
from detecture.model.partition import (
    MOST_LABELS,
    OPENING,
    Method,
    MethodFailed,
    Partition,
    PromptedMethod,
    most_regions,
)
from detecture.model.predicting.results import Origin, ResultFiles
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.files import safe_name
from detecture.schemas.folders import RESULTS_MARKER

from .cases import Case, Dataset, decode_values
from .report import Mode

PROMPTED_MODES = ("teacher-forced", "swapped")  # the modes in which a method gets the true descriptions


class Predictor(Protocol):
    @property
    def name(self) -> str: ...

    def predict(self, case: Case, folder: Path) -> Partition:
        """A partition at the truth's size. It may be kept in `folder`. Raises `MethodFailed` or `Unusable`."""


class MethodPredictor:
    """Runs a method, which sees the photo and what the mode tells it. What it made before is used again."""

    def __init__(self, method: Method, mode: Mode) -> None:
        if mode in PROMPTED_MODES and not isinstance(method, PromptedMethod):
            raise DetectureError(f"--mode {mode} needs a model that reads descriptions. Name one with --checkpoint.")
        self.method, self.mode, self.name = method, mode, method.name

    def predict(self, case: Case, folder: Path) -> Partition:
        if case.problem:
            raise MethodFailed(case.problem)
        k = min(len(case.truth.regions), most_regions(self.method)) if self.mode == "exact" else None
        texts = _descriptions(case, swapped=self.mode == "swapped") if self.mode in PROMPTED_MODES else []
        digest = digest_of(case.image, *map(str.encode, texts))
        origin = Origin(method=self.name, revision=self.method.revision, k=k, photo_digest=digest)
        files = ResultFiles(folder, safe_name(case.id))
        if not (partition := files.read(origin)):
            photo = decode_photo(case.image)
            partition = (
                cast(PromptedMethod, self.method).find(photo, texts) if texts else self.method.partition(photo, k)
            )
            files.write(partition, origin)
        return partition


class FolderPredictor:
    """Label maps in a folder, each named after its image's id."""

    def __init__(self, folder: Path, dataset: Dataset, zero_is_region: bool = False) -> None:
        if folder.is_file():
            raise DetectureError(f"{folder} is a file. For partitions, --predictions takes a folder of label maps.")
        self.name, self._zero_is_region = folder.resolve().name, zero_is_region
        self._binary_is_two = dataset.two_textures and not (folder / RESULTS_MARKER).exists()
        self._files: dict[str, list[Path]] = defaultdict(list)
        for key, file in keyed(Tree(folder).files("", SUFFIXES | {".npy"}), ""):
            self._files[key].append(folder / file.name)
        if not any(map(self._candidates, dataset.base_ids)):
            example = safe_name(next(iter(dataset.base_ids)))
            raise DetectureError(f"{folder} has no label map named after an image of the data, such as {example}.png.")

    def predict(self, case: Case, folder: Path) -> Partition:
        paths = self._candidates(case.id)
        if len(paths) != 1:
            raise MethodFailed(f"both {paths[0].name} and {paths[1].name} could be it" if paths else "no prediction")
        values, numbers = np.unique(_read_labels(paths[0]), return_inverse=True)
        if len(values) > MOST_LABELS or (values != np.rint(values)).any():
            raise MethodFailed(f"{paths[0].name} is not a label map of at most {MOST_LABELS} whole numbers")
        # On two-texture data, a mask's complement is the second region, as in the paper's protocol.
        keeps_zero = self._zero_is_region or (self._binary_is_two and len(values) == 2)
        is_region = (values > 0) | ((values == 0) & keeps_zero)
        labels = (np.cumsum(is_region) * is_region).astype(np.uint8)[numbers]
        shape = case.truth.labels.shape
        squashed = labels.shape[0] == labels.shape[1]  # many networks give a square for any photo
        labels = resize_labels(labels, shape) if squashed else align(labels, Header((shape[0], shape[1]), 1))
        return Partition.of(labels, self.name)

    def _candidates(self, id_: str) -> list[Path]:
        paths = self._files.get(id_) or self._files.get(safe_name(id_), [])
        return [path for path in paths if path.suffix.lower() not in (".jpg", ".jpeg")] or paths  # photos may lie there


def _descriptions(case: Case, swapped: bool) -> list[str]:
    """The true ones. If `swapped`, each keeps its position, and takes the next region's name and appearance."""
    regions = case.truth.regions
    if not all(region.appearance if swapped else region.description for region in regions):
        raise DetectureError(f"{case.id} lacks the descriptions that this --mode needs. Annotate the data first.")
    if not swapped:
        return [str(region.description) for region in regions]
    pairs = zip(regions, [*regions[1:], regions[0]], strict=True)
    return [f"{OPENING}{other.name}, {other.appearance}, {own.position}" for own, other in pairs]


def _read_labels(path: Path) -> np.ndarray:
    """(H, W) numbers, from a picture or an array's file."""
    try:
        if path.suffix.lower() != ".npy":
            return decode_values(path.read_bytes())
        labels = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise MethodFailed(f"{path.name} cannot be read: {error}") from None
    if not isinstance(labels, np.ndarray) or labels.ndim != 2 or not labels.size or labels.dtype.kind not in "biuf":
        raise MethodFailed(f"{path.name} is not an (H, W) array of numbers")
    check_size(*labels.shape)
    return np.asarray(labels)

"""Where the partitions that are scored come from: a method that is run here, or another tool's files."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from detecture.miner.imaging.masks import align, resize_labels
from detecture.miner.imaging.photos import SUFFIXES, Header, check_size, decode_photo
from detecture.miner.kinds import name_key
from detecture.miner.sources.corpus import keyed
from detecture.miner.sources.tree import Tree
from detecture.model.methods import checked_textures, distinct_textures
from detecture.model.partition import (
    OPENING,
    FixedClasses,
    Method,
    MethodFailed,
    Partition,
    PromptedMethod,
    most_regions,
)
from detecture.model.predicting.folder import textures_of
from detecture.model.predicting.results import Origin, ResultFiles
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.files import safe_name
from detecture.schemas.folders import MANIFEST, RESULTS_MARKER

from .cases import Case, Dataset
from .report import Mode
from .values import ZERO_CHOICE, areas_of, decode_values, numbered

PROMPTED_MODES = ("named", "teacher-forced", "swapped")  # the modes in which a method is told what to find


class Predictor(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def revision(self) -> str | None: ...

    def predict(self, case: Case, folder: Path) -> Partition:
        """A partition at the truth's size. It may be kept in `folder`. Raises `MethodFailed` or `Unusable`."""


class MethodPredictor:
    """Runs a method, which sees the photo and what the mode tells it. What it made before is used again."""

    def __init__(self, method: Method | PromptedMethod, mode: Mode, textures: Sequence[str]) -> None:
        if mode in PROMPTED_MODES and not isinstance(method, PromptedMethod):
            raise DetectureError(f"--mode {mode} needs a method that reads words, which {method.name} does not.")
        if mode not in PROMPTED_MODES and not hasattr(method, "partition"):
            raise DetectureError(f"{method.name} finds only what it is asked for. Use --mode named, or --texture.")
        if isinstance(method, FixedClasses) and mode not in ("named", "blind"):
            raise DetectureError(f"The checkpoint knows its own classes, so --mode is named or blind, not {mode}.")
        checked_textures(textures, most_regions(method))
        self.method, self.mode, self.name, self.revision = method, mode, method.name, method.revision

    def predict(self, case: Case, folder: Path) -> Partition:
        if case.problem:
            raise MethodFailed(case.problem)
        k = min(len(case.truth.regions), most_regions(self.method)) if self.mode == "exact" else None
        texts = case.asked or (_descriptions(case, self.mode == "swapped") if self.mode in PROMPTED_MODES else [])
        if len(texts) > most_regions(self.method):
            raise MethodFailed(f"{len(texts)} textures, where the method takes {most_regions(self.method)}")
        digest = digest_of(case.image, *map(str.encode, texts))
        origin = Origin(method=self.name, revision=self.revision, k=k, photo_digest=digest)
        files = ResultFiles(folder, safe_name(case.id))
        if not (partition := files.read(origin)):
            photo = decode_photo(case.image)
            if texts:
                partition = cast(PromptedMethod, self.method).find(photo, texts)
            else:
                partition = cast(Method, self.method).partition(photo, k)
            files.write(partition, origin)
        return partition


class FolderPredictor:
    """Label maps in a folder, each named after its image's id."""

    revision = None

    def __init__(
        self, folder: Path, dataset: Dataset, zero_is_region: bool | None, mode: Mode | None, textures: Sequence[str]
    ) -> None:
        if folder.is_file():
            raise DetectureError(f"{folder} is a file. For partitions, --predictions takes a folder of label maps.")
        if mode == "named" and not textures:
            raise DetectureError(f"Say what the labels in {folder} stand for: give a --texture for each, from 1 on.")
        if textures and (zero_is_region or distinct_textures(textures_of(folder)) not in ([], list(textures))):
            raise DetectureError(f"Label k in {folder} must stand for the k-th --texture, and 0 for none of them.")
        places = {name_key(text): place for place, text in enumerate(textures, 1)}
        # For each value in a map, its texture's place. The two differ where learnt classes have gaps in their ids.
        self._places = np.array([0, *(places.get(name_key(x), 0) for x in textures_of(folder) or textures)], np.uint8)
        home = folder.resolve()
        is_ours = any(os.path.exists(place) for place in (home / RESULTS_MARKER, home.parent / MANIFEST))
        is_ours |= home.name == "predictions" and os.path.exists(home.parent / RESULTS_MARKER)
        self.name, self._zero_is_region = home.name, False if is_ours and zero_is_region is None else zero_is_region
        self._two_textures = dataset.two_textures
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
        values = _read_labels(paths[0])
        found = list(areas_of(values))
        if case.asked and found[-1] >= len(self._places):
            raise MethodFailed(f"{paths[0].name} holds {found[-1]}, and there are {len(case.asked)} textures")
        if case.asked:
            labels = self._places[numbered(values, range(1, len(self._places)))]
        else:
            labels = numbered(values, self._regions(found, paths[0]))
        shape = case.truth.labels.shape
        squashed = labels.shape[0] == labels.shape[1]  # many networks give a square for any photo
        labels = resize_labels(labels, shape) if squashed else align(labels, Header((shape[0], shape[1]), 1))
        return Partition.asked(labels, self.name, case.asked) if case.asked else Partition.of(labels, self.name)

    def _regions(self, values: list[int], path: Path) -> list[int]:
        """Those of a map's values that are regions."""
        zero_is_region = self._zero_is_region
        if zero_is_region is None and 0 in values:
            # On two-texture data, a mask's complement is the second region, as in the paper's protocol.
            if not (self._two_textures and len(values) <= 2):
                raise DetectureError(f"{path} holds 0, which could be a region or the dustbin. {ZERO_CHOICE}")
            zero_is_region = len(values) == 2
        return [value for value in values if value > 0 or (value == 0 and zero_is_region)]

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

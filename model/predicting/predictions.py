"""The photos of one call of `predict`, on their way from a file to a stored, described and drawn result."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detecture.miner.imaging.photos import decode_photo, encode_jpeg
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.support.progress import say
from detecture.miner.support.text import printable
from detecture.model.memory import within_memory
from detecture.model.partition import FixedClasses, Method, MethodFailed, Partition
from detecture.schemas import Annotation, DetectureError, Sample
from detecture.schemas.base import digest_of

from .areas import AREAS
from .describing import annotated, sample_of
from .photo_files import PhotoFile, read_photo_file, shared_levels
from .pictures import LONGEST, draw_partition, scaled
from .report import Predicted, PredictReport
from .results import RECORD, Origin, ResultFiles

PREVIEWS = 16  # as many photos as an annotator's threads may hold


class Waiting(NamedTuple):
    photo: Path
    origin: Origin
    files: ResultFiles


class Predictions:
    """The photos that need words, as `Samples`. Each is split when an annotator first comes to it.

    So a local annotator finishes one photo after another, while Claude sees them all before it states the cost.
    New results go to `store`, which is the report's folder unless this is a dry run.
    """

    def __init__(
        self,
        report: PredictReport,
        store: Path,
        files: list[PhotoFile],
        method: Method,
        k: int | None,
        needs_words: Callable[[Partition], bool],
        advance: Callable[[int], None],
    ) -> None:
        self.report, self.store, self.files, self.method, self.k = report, store, files, method, k
        self.needs_words, self.advance = needs_words, advance
        self.results: dict[str, Predicted] = {}
        self._levels = shared_levels([file.path for file in files])
        if isinstance(method, FixedClasses) and method.levels:
            self._levels = {path: levels and method.levels for path, levels in self._levels.items()}
        self._unsplit = iter(files)
        self._waiting: dict[str, Waiting] = {}  # for words
        self._previews: dict[str, np.ndarray] = {}  # of the last few photos, which spares decoding them again

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[Sample]:
        yield from (sample_of(id_, *self._load(id_)) for id_ in list(self._waiting))
        yield from (sample_of(file.id, *self._load(file.id)) for file in self._unsplit if self._take(file))

    def save(self, annotation: Annotation) -> None:
        preview, partition = self._load(annotation.id)
        if not annotation.problem:
            self._spare_words(self._waiting[annotation.id].files)
        self._complete(annotation.id, preview, annotated(partition, annotation))

    def split_the_rest(self) -> None:
        """The photos that the annotator did not come to."""
        for file in self._unsplit:
            self._take(file)

    def draw_the_rest(self) -> None:
        for id_ in self._waiting:
            self._draw(id_)

    def _take(self, file: PhotoFile) -> bool:
        """Returns whether the photo now waits for words."""
        try:
            with within_memory():
                partition = self._partition(file)
                self.results[file.id] = Predicted(printable(str(file.path)), file.id, partition.regions)
                if self.needs_words(partition):
                    self._preview(file.id)
                    return True
                self.results[file.id].problem = partition.problem if partition.well_formed is False else None
                self._draw(file.id)
        except (Unusable, MethodFailed) as failure:
            self.results.pop(file.id, None)
            self.report.failed[printable(str(file.path))] = str(failure)
            say(f"Skipped {file.path}: {failure}")
        finally:
            self.advance(1)
        self._waiting.pop(file.id, None)
        return False

    def _partition(self, file: PhotoFile) -> Partition:
        """A photo's stored partition, or else a new one, which is stored."""
        data, files = read_photo_file(file.path), ResultFiles(self.report.out, file.id)
        origin = Origin(
            method=self.method.name,
            revision=self.method.revision,
            k=self.k,
            textures=self.report.textures,
            photo_digest=digest_of(data),
            levels=self._levels.get(file.path),
        )
        if partition := files.read(origin):
            self.report.resumed += 1
        else:
            photo, files = decode_photo(data, of_set=origin.levels), ResultFiles(self.store, file.id)
            del data
            partition = self._succeeding(files, origin, self.method.partition(photo, self.k))
            self._remember(file.id, photo)
            if self.report.textures:
                (self.store / AREAS).unlink(missing_ok=True)  # a stop would leave it out of date
            files.write(partition, origin)
        self._waiting[file.id] = Waiting(file.path, origin, files)
        return partition

    def _succeeding(self, files: ResultFiles, origin: Origin, partition: Partition) -> Partition:
        """Account for the result that a new partition replaces. If only its label map was lost, its words stay."""
        earlier = files.record()
        if earlier and not earlier.came_from(origin):
            self.report.replaced += 1
        elif files.path(RECORD).exists():
            self.report.rebuilt.append(files.id)
            if earlier and earlier.has_regions(partition.regions):
                return replace(partition, regions=earlier.regions, tags=earlier.tags, problem=earlier.problem)
        self._spare_words(files)
        return partition

    def _spare_words(self, files: ResultFiles) -> None:
        if (earlier := files.record()) and earlier.has_costly_words:
            self.report.set_aside.append(files.set_aside())

    def _draw(self, id_: str) -> None:
        if not (self.report.dry_run or self._waiting[id_].files.has_picture()):
            self._complete(id_, *self._load(id_))

    def _complete(self, id_: str, preview: np.ndarray, partition: Partition) -> None:
        _, origin, files = self._waiting[id_]
        files.write(partition, origin, encode_jpeg(draw_partition(preview, partition), 90))
        self.results[id_].regions, self.results[id_].problem = partition.regions, partition.problem

    def _load(self, id_: str) -> tuple[np.ndarray, Partition]:
        """The very pixels that a first run describes and draws, so that resuming changes nothing."""
        _, origin, files = self._waiting[id_]
        if (partition := files.read(origin)) is None:
            raise DetectureError(f"{files.path(RECORD)} changed while it was described. Run the command again.")
        return self._preview(id_), partition

    def _preview(self, id_: str) -> np.ndarray:
        if id_ not in self._previews:
            path, origin, _ = self._waiting[id_]
            if digest_of(data := path.read_bytes()) != origin.photo_digest:
                raise DetectureError(f"{path} changed while it was described. Run the command again.")
            self._remember(id_, decode_photo(data, of_set=origin.levels))
        return self._previews[id_]

    def _remember(self, id_: str, photo: np.ndarray) -> None:
        self._previews = dict(list(self._previews.items())[-PREVIEWS:]) | {id_: scaled(photo, 1, LONGEST)}

"""`predict`: photos in, and for each a label map, a JSON file and a picture out."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from detecture.miner.annotation import AnnotationStopped
from detecture.miner.annotators import Annotator
from detecture.miner.annotators.claude.options import ClaudeOptions
from detecture.miner.photos import decode_photo, encode_jpeg
from detecture.miner.progress import progress, say
from detecture.miner.rejection import Unusable
from detecture.miner.text import printable
from detecture.schemas import Annotation, DetectureError, Region, Sample
from detecture.schemas.files import write_file
from detecture.schemas.records import digest_of

from .describing import Describer, annotated, sample_of
from .methods import load_method
from .output_folder import output_folder
from .partition import Method, MethodFailed, Partition, check_count
from .photo_files import PhotoFile, find_photos, name_photos, read_photo_file
from .pictures import LONGEST, draw_partition, scaled
from .results import OVERLAY, RECORD, SUFFIXES, Origin, ResultFiles


@dataclass
class Predicted:
    photo: str
    id: str  # its files are <id>.png, <id>.json and <id>.overlay.jpg
    regions: list[Region]
    problem: str | None = None  # why the annotator could not describe it


@dataclass
class PredictReport:
    out: Path
    method: str
    annotator: str | None
    results: list[Predicted] = field(default_factory=list)
    resumed: int = 0  # of the results, those whose partition was there already
    replaced: int = 0  # those that took the place of one for an earlier photo, count or revision
    failed: dict[str, str] = field(default_factory=dict)  # the photos that have no result, and why
    spending: dict[str, Any] | None = None  # Claude's tokens and dollars, over the whole life of the folder
    seconds: float = 0.0


def predict(
    photos: str | Path | Iterable[str | Path],
    *,
    out: str | Path = "predictions",
    k: int | None = None,
    method: Method | None = None,
    annotator: str | Annotator | None = "auto",
    claude: ClaudeOptions | None = None,
    device: str | None = None,
) -> PredictReport:
    """Split each photo, named or in a named folder, into described regions. The same call resumes.

    A photo that cannot be read or split is listed in the report, and the others go on.
    """
    started = time.monotonic()
    check_count(k)
    paths = find_photos(photos)
    describer = None if annotator is None else Describer(annotator, Path(out).expanduser(), device, claude)
    method = method or load_method(device=device)
    with output_folder(out, "predict", {"method": method.name}) as folder:
        job = _Job(PredictReport(folder, method.name, describer.annotator.name if describer else None), method, k)
        with progress("Predicting", len(paths)) as advance:
            for file in name_photos(paths, folder, SUFFIXES):
                try:
                    job.do(file, describer)
                except (Unusable, MethodFailed) as failure:
                    job.report.failed[printable(str(file.path))] = str(failure)
                    say(f"Skipped {file.path}: {failure}")
                advance(1)
        try:
            if describer and describer.remote:
                job.waiting.describe(describer.annotator)
        except DetectureError as stop:
            raise AnnotationStopped(str(stop), job.report) from None
        finally:
            spending = getattr(describer and describer.annotator, "spending", None)
            job.report.spending, job.report.seconds = spending and spending._asdict(), time.monotonic() - started
    return job.report


class _Job:
    def __init__(self, report: PredictReport, method: Method, k: int | None) -> None:
        self.report, self.method, self.k = report, method, k
        self.waiting = _Waiting(report.out)

    def do(self, file: PhotoFile, describer: Describer | None) -> None:
        """Make whatever this photo still lacks: its partition, its descriptions, its picture."""
        data, files = read_photo_file(file.path), ResultFiles(self.report.out, file.id)
        origin = Origin(method=self.method.name, revision=self.method.revision, k=self.k, photo_digest=digest_of(data))
        preview: np.ndarray | None = None
        if partition := files.read(origin):
            self.report.resumed += 1
        else:
            photo = decode_photo(data)
            partition, preview = self.method.partition(photo, self.k), scaled(photo, 1, LONGEST)
            self.report.replaced += files.path(RECORD).exists()
            files.write(partition, origin)

        result = Predicted(printable(str(file.path)), file.id, partition.regions)
        if describer and describer.wants(partition):
            if describer.remote:
                self.waiting.photos[file.id] = file, origin, result
            else:
                preview = _preview(data) if preview is None else preview
                partition = describer.describe(preview, partition)
                files.update(partition, origin)
                result.regions, result.problem = partition.regions, partition.problem
        if not files.path(OVERLAY).exists():
            _draw(files, _preview(data) if preview is None else preview, partition)
        self.report.results.append(result)


class _Waiting:
    """The photos for Claude. It gets them as one job, so that the whole cost is known before anything is sent."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.photos: dict[str, tuple[PhotoFile, Origin, Predicted]] = {}

    def __len__(self) -> int:
        return len(self.photos)

    def __iter__(self) -> Iterator[Sample]:
        return (sample_of(id_, *self._load(id_)) for id_ in self.photos)

    def describe(self, annotator: Annotator) -> None:
        with progress("Describing", len(self)) as advance:

            def save(annotation: Annotation) -> None:
                _, origin, result = self.photos[annotation.id]
                files, (preview, partition) = ResultFiles(self.folder, result.id), self._load(result.id)
                partition = annotated(partition, annotation)
                files.update(partition, origin)
                _draw(files, preview, partition)
                result.regions, result.problem = partition.regions, partition.problem
                advance(1)

            if self.photos:
                annotator.annotate(self, save)

    def _load(self, id_: str) -> tuple[np.ndarray, Partition]:
        file, origin, _ = self.photos[id_]
        data, partition = file.path.read_bytes(), ResultFiles(self.folder, id_).read(origin)
        if partition is None or digest_of(data) != origin.photo_digest:
            raise DetectureError(f"{file.path} or its result changed while it was described. Run the command again.")
        return decode_photo(data, LONGEST), partition


def _preview(data: bytes) -> np.ndarray:
    """The very pixels that a first run describes and draws, so that resuming changes nothing."""
    return scaled(decode_photo(data), 1, LONGEST)


def _draw(files: ResultFiles, preview: np.ndarray, partition: Partition) -> None:
    write_file(files.path(OVERLAY), encode_jpeg(draw_partition(preview, partition), 90))

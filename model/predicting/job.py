"""`predict`: photos in, and for each a label map, a JSON file and a picture out."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from detecture.miner.annotators.base import Annotator
from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.annotators.claude.options import ClaudeOptions
from detecture.miner.annotators.loop import AnnotationStopped, Described, describe
from detecture.miner.imaging.photos import decode_photo, encode_jpeg
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import printable
from detecture.model.methods import load_method
from detecture.model.partition import Method, MethodFailed, Partition, check_count
from detecture.schemas import Annotation, DetectureError, Region, Sample
from detecture.schemas.base import digest_of

from .describing import annotated, annotator_for, needs_words, sample_of
from .folder import results_folder
from .photo_files import PhotoFile, find_photos, name_photos, read_photo_file
from .pictures import LONGEST, draw_partition, scaled
from .results import OVERLAY, RECORD, SUFFIXES, Origin, ResultFiles

PREVIEWS = 16  # as many photos as an annotator's threads may hold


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
    model: str | None = None,
    device: str | None = None,
) -> PredictReport:
    """Split each photo, named or in a named folder, into described regions. The same call resumes.

    A photo that cannot be read or split is listed in the report, and the others go on.
    """
    started = time.monotonic()
    paths = find_photos(photos)
    request = AnnotatorRequest(annotator or "none", claude, model, device)
    chosen, method = annotator_for(request, Path(out).expanduser()), method or load_method(device=device)
    check_count(k, method)
    with (
        results_folder(out, "predict", {"method": method.name}) as folder,
        progress("Predicting", len(paths)) as advance,
    ):
        report = PredictReport(folder, method.name, chosen.name if chosen else None)
        files = name_photos(paths, folder, SUFFIXES)
        job = _Predictions(
            report,
            files,
            method,
            k,
            lambda partition: bool(chosen and needs_words(partition, request, chosen)),
            advance,
        )
        described = describe(chosen, job, job.save) if chosen else Described()
        if not described.stopped:
            job.finish()
    report.results = [job.results[file.id] for file in files if file.id in job.results]
    report.spending, report.seconds = described.spending, time.monotonic() - started
    if described.stopped:
        raise AnnotationStopped(described.stopped, report)
    return report


class _Predictions:
    """The photos that need words, as `Samples`. Each is split when an annotator first comes to it.

    So a local annotator finishes one photo after another, while Claude sees them all before it states the cost.
    """

    def __init__(
        self,
        report: PredictReport,
        files: list[PhotoFile],
        method: Method,
        k: int | None,
        needs_words: Callable[[Partition], bool],
        advance: Callable[[int], None],
    ) -> None:
        self.report, self.files, self.method, self.k = report, files, method, k
        self.needs_words, self.advance = needs_words, advance
        self.results: dict[str, Predicted] = {}
        self._unsplit = iter(files)
        self._waiting: dict[str, tuple[PhotoFile, Origin]] = {}  # for words
        self._previews: dict[str, np.ndarray] = {}  # of the last few photos, which spares decoding them again

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[Sample]:
        yield from (sample_of(id_, *self._load(id_)) for id_ in list(self._waiting))
        yield from (sample_of(file.id, *self._load(file.id)) for file in self._unsplit if self._split(file))

    def save(self, annotation: Annotation) -> None:
        preview, partition = self._load(annotation.id)
        self._complete(annotation.id, preview, annotated(partition, annotation))

    def finish(self) -> None:
        """Split and draw whatever the annotator did not come to."""
        for file in self._unsplit:
            self._split(file)
        for id_ in self._waiting:
            if not ResultFiles(self.report.out, id_).path(OVERLAY).exists():
                self._complete(id_, *self._load(id_))

    def _split(self, file: PhotoFile) -> bool:
        """Make a photo's partition, unless it is stored. Returns whether it now waits for words."""
        files = ResultFiles(self.report.out, file.id)
        try:
            data = read_photo_file(file.path)
            origin = Origin(
                method=self.method.name, revision=self.method.revision, k=self.k, photo_digest=digest_of(data)
            )
            if partition := files.read(origin):
                self.report.resumed += 1
            else:
                photo = decode_photo(data)
                partition = self.method.partition(photo, self.k)
                self.report.replaced += files.path(RECORD).exists()
                files.write(partition, origin)
                self._previews = dict(list(self._previews.items())[-PREVIEWS:]) | {file.id: scaled(photo, 1, LONGEST)}
        except (Unusable, MethodFailed) as failure:
            self.report.failed[printable(str(file.path))] = str(failure)
            say(f"Skipped {file.path}: {failure}")
            return False
        finally:
            self.advance(1)
        self.results[file.id] = Predicted(printable(str(file.path)), file.id, partition.regions)
        self._waiting[file.id] = file, origin
        if self.needs_words(partition):
            return True
        if not files.path(OVERLAY).exists():
            self._complete(file.id, *self._load(file.id))
        del self._waiting[file.id]
        return False

    def _complete(self, id_: str, preview: np.ndarray, partition: Partition) -> None:
        picture = encode_jpeg(draw_partition(preview, partition), 90)
        ResultFiles(self.report.out, id_).write(partition, self._waiting[id_][1], picture)
        self.results[id_].regions, self.results[id_].problem = partition.regions, partition.problem

    def _load(self, id_: str) -> tuple[np.ndarray, Partition]:
        """The very pixels that a first run describes and draws, so that resuming changes nothing."""
        file, origin = self._waiting[id_]
        partition = ResultFiles(self.report.out, id_).read(origin)
        if partition and id_ in self._previews:
            return self._previews[id_], partition
        if partition is None or digest_of(data := file.path.read_bytes()) != origin.photo_digest:
            raise DetectureError(f"{file.path} or its result changed while it was described. Run the command again.")
        return scaled(decode_photo(data), 1, LONGEST), partition

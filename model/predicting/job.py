"""`predict`: photos in, and for each a label map, a JSON file and a picture out."""

import time
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from detecture.miner.annotators.base import Annotator
from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.annotators.claude.options import ClaudeOptions
from detecture.miner.annotators.loop import AnnotationStopped, Described, describe
from detecture.miner.support.progress import progress
from detecture.model.memory import plain_full_gpu
from detecture.model.methods import adjusted, load_method, textures_found_by
from detecture.model.partition import FixedClasses, Method, Partition

from .areas import write_areas
from .describing import annotator_for, needs_words
from .folder import results_folder
from .photo_files import find_photos, name_photos
from .predictions import Predictions
from .report import PredictReport, least_sure
from .results import SUFFIXES


def predict(
    photos: str | Path | Iterable[str | Path],
    *,
    out: str | Path = "predictions",
    k: int | None = None,
    detail: float | None = None,
    method: Method | None = None,
    annotator: str | Annotator | None = "auto",
    claude: ClaudeOptions | None = None,
    model: str | None = None,
    names: str | Path | None = None,
    device: str | None = None,
) -> PredictReport:
    """Split each photo, named or in a named folder, into described regions. The same call resumes.

    A photo that cannot be read or split is listed in the report, and the others go on.
    """
    started = time.monotonic()
    paths = find_photos(photos)
    request = AnnotatorRequest(annotator or "none", claude, model, device, names)
    method = adjusted(method or load_method(device=device), k, detail)
    chosen = annotator_for(request, method, Path(out).expanduser())
    textures = textures_found_by(method)
    kinds = {"kinds": method.kinds} if isinstance(method, FixedClasses) else {}  # for mining the label maps

    def wants_words(partition: Partition) -> bool:
        return bool(chosen and needs_words(partition, request, chosen))

    with (
        results_folder(out, "predict", {"method": method.name, "textures": textures or None} | kinds) as folder,
        TemporaryDirectory() if request.dry_run else nullcontext(folder) as store,
        progress("Predicting", len(paths)) as advance,
        plain_full_gpu(),
    ):
        report = PredictReport(folder, method.name, chosen.name if chosen else None, textures, request.dry_run)
        files = name_photos(paths, folder, SUFFIXES, remember=not request.dry_run)
        job = Predictions(report, Path(store), files, method, k, wants_words, advance)
        described = describe(chosen, job, job.save) if chosen else Described()
        if not described.stopped:
            job.split_the_rest()
        job.draw_the_rest()
        if textures and not request.dry_run:
            report.areas = write_areas(folder, textures)
    report.results = [job.results[file.id] for file in files if file.id in job.results]
    report.least_sure = least_sure(report.results) if kinds else {}
    report.spending, report.seconds = described.spending, time.monotonic() - started
    if described.stopped:
        raise AnnotationStopped(described.stopped, report)
    return report

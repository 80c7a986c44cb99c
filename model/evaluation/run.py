"""`evaluate`: score a method or another tool's predictions, beside a baseline."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast, get_args

from pydantic_core import to_json

from detecture.miner.support.progress import progress
from detecture.model.methods import (
    FixedTextures,
    adjusted,
    checked_textures,
    checkpoint_of,
    distinct_textures,
    load_finder,
    load_method,
)
from detecture.model.partition import MOST_LABELS, FixedClasses, Method, PromptedMethod
from detecture.model.predicting.folder import REPORT, is_free_for, results_folder, textures_of
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of
from detecture.schemas.files import write_together
from detecture.schemas.scenes import Half

from .cases import Dataset
from .choosing import chosen
from .datasets import open_dataset
from .folders import FolderOptions
from .names import by_name, key_of, keys_of
from .page import Gallery, render_page
from .predictors import PROMPTED_MODES, FolderPredictor, MethodPredictor, Predictor
from .report import Baseline, EvaluationReport, ImageScores, Mode, name_of, summarised
from .scoring import scored

EVALUATIONS = Path("evaluations")
PAGE, ROWS, PREDICTIONS, UNTRAINED = "index.html", "images.json", "predictions", "untrained"


def evaluate(
    data: str | Path,
    *,
    method: Method | PromptedMethod | None = None,
    predictions: str | Path | None = None,
    zero_is_region: bool | None = None,
    mode: Mode | None = None,
    textures: Sequence[str] = (),
    detail: float | None = None,
    baseline: Baseline = "one-region",
    half: Half | None = None,
    split: str | None = None,
    classes: str | Path | None = None,
    images: str | Path | None = None,
    masks: str | Path | None = None,
    void: Sequence[int] = (),
    limit: int | None = None,
    out: str | Path | None = None,
    device: str | None = None,
) -> EvaluationReport:
    """Score `method`, or the label maps in the folder `predictions`, or else the method that needs no checkpoint.

    `data` is a run, an export, a folder of photos and masks, or a `metadata.json`. Without a `mode`, `textures` are
    scored by name, and any other method is told the count on two-texture data and nowhere else, as in the paper.
    An image that fails counts as zero. The `baseline` is scored on the same images, and in the same mode.
    """
    started, path = time.monotonic(), Path(data).expanduser()
    given = None if predictions is None else Path(predictions).expanduser()
    for option, value, choices in (("mode", mode, Mode), ("half", half, Half), ("baseline", baseline, Baseline)):
        if value not in (None, *get_args(choices)):
            raise DetectureError(f"--{option} is one of {', '.join(get_args(choices))}, not {value}.")
    if given and method:
        raise DetectureError("Evaluate either a method or --predictions, not both.")
    if textures and mode not in (None, "named"):
        raise DetectureError("--texture is scored by name. Leave out --mode.")
    if detail is not None and (given or textures or mode not in (None, "blind")):
        raise DetectureError("--detail sets the count of the default method, so it goes with --mode blind only.")
    if mode in (None, "named") and isinstance(method, FixedTextures):
        textures, method = textures or method.textures, method.method
    if mode in (None, "named") and isinstance(method, FixedClasses):
        textures = textures or distinct_textures(method.textures)
    if mode in (None, "named") and given:
        textures = textures or distinct_textures(textures_of(given))
    if textures:
        mode, textures = "named", checked_textures(textures, MOST_LABELS - 1)

    options = FolderOptions(classes, images, masks, void, zero_is_region)
    checkpoint = checkpoint_of(method)
    seen = checkpoint.info.seen() if checkpoint else None
    dataset = chosen(open_dataset(path, split, options), seen, half, limit, path)
    notes = [*dataset.notes, *_unknown_textures(textures, dataset, path)]
    predictor: Predictor
    usual_mode: Mode = "exact" if dataset.two_textures and detail is None else "blind"
    if given:
        predictor = FolderPredictor(given, dataset, zero_is_region, mode, textures)
    else:
        mode = mode or usual_mode
        method = method or _untrained(mode, device)
        predictor = MethodPredictor(adjusted(cast(Method, method), detail=detail), mode, textures)
    rival = None
    if baseline == "untrained":
        rival = MethodPredictor(_untrained(mode or usual_mode, device), mode or usual_mode, textures)

    protocol: dict[str, Any] = {"split": dataset.split, "method": predictor.name, "revision": predictor.revision}
    protocol |= {"mode": mode, "textures": list(textures), "half": half, "limit": limit}
    places = {"data": path, "predictions": given, "classes": classes}
    settings = {name: place and str(Path(place).expanduser().resolve()) for name, place in places.items()} | protocol
    settings |= json.loads(to_json({"images": images, "masks": masks, "void": void, "zero_is_region": zero_is_region}))
    level, first = None if detail is None else f"detail-{detail:g}", limit and f"first-{limit}"
    words = dataset.split, predictor.name, checkpoint.name if checkpoint else None, mode, level, half, first
    with results_folder(out or free_folder(default_folder(path, *words), settings), "evaluate", settings) as folder:
        rows, gallery, dataset = _score_all(dataset, predictor, rival, mode == "named", textures, folder)
        about = {"out": folder, "data": path, "kind": dataset.kind, "left_out": dataset.left_out, "against": baseline}
        about |= {"checkpoint": checkpoint and checkpoint.path, "notes": notes + _notes(dataset, rows)}
        report = EvaluationReport.model_validate(
            about | protocol | summarised(rows) | {"seconds": time.monotonic() - started}
        )
        page, figures = render_page(report, rows, gallery), report.model_dump_json(indent=2) + "\n"
        write_together({folder / ROWS: to_json(rows, indent=1), folder / PAGE: page, folder / REPORT: figures})
    return report


def _untrained(mode: Mode, device: str | None) -> Method | PromptedMethod:
    return load_finder(device) if mode in PROMPTED_MODES else load_method(device=device)


def default_folder(data: Path, *protocol: str | int | None) -> Path:
    return EVALUATIONS / re.sub(r"[^\w.-]+", "_", "-".join(map(str, filter(None, (name_of(data), *protocol)))))[:200]


def free_folder(plain: Path, settings: Mapping[str, Any]) -> Path:
    """The plain name, unless another evaluation has it. Then a digest of the settings tells the two apart."""
    own = plain.with_name(f"{plain.name}-{digest_of(ascii(settings).encode())[:8]}")
    return plain if not own.exists() and is_free_for(plain, "evaluate", settings) else own


def _score_all(
    dataset: Dataset, predictor: Predictor, rival: Predictor | None, named: bool, textures: Sequence[str], folder: Path
) -> tuple[list[ImageScores], Gallery, Dataset]:
    """Each image's scores, the cases to show, and the data less its images with no labelled pixel."""
    rows, gallery, blank = [], Gallery(), []
    with progress("Evaluating", len(dataset.base_ids)) as advance:
        for case in dataset.cases():
            if case.truth.regions:
                case = by_name(case, textures) if named else case
                row, partition = scored(case, dataset.base_ids[case.id], predictor, folder / PREDICTIONS)
                if rival:
                    row = row.replace(baseline=scored(case, row.base_id, rival, folder / UNTRAINED)[0].scores)
                rows.append(row)
                gallery.consider(row, case, partition)
            else:
                blank.append(case.id)
            advance(1)
    if not rows:
        raise DetectureError(f"No image has a labelled pixel, {blank[0]} for one. Check --classes and --void.")
    return rows, gallery, dataset.without(blank, "with no labelled pixel")


def _unknown_textures(textures: Sequence[str], dataset: Dataset, path: Path) -> list[str]:
    known = {key for name in dataset.names for key in keys_of(name)}
    unknown = [text for text in textures if key_of(text) not in known]
    if textures and len(unknown) == len(textures):
        mend = f"Its classes include {', '.join(sorted(dataset.names)[:12])}." if known else "Name them with --classes."
        raise DetectureError(f"No --texture is a class of {path}, so there is nothing to score it against. {mend}")
    return [f"No class is called {text}, so every pixel that it gets is an error." for text in unknown]


def _notes(dataset: Dataset, rows: list[ImageScores]) -> list[str]:
    notes = ["The true regions are model-labelled: these figures measure agreement."] if dataset.model_labelled else []
    if forms := [row.well_formed for row in rows if row.well_formed is not None]:
        notes.append(f"Well formed: {sum(forms):,} of {len(rows):,} answers.")
    return notes

"""`evaluate` on a COCO file: mask AP by the standard evaluator, with bootstrap intervals."""

import io
import json
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detecture.miner.imaging.coco import Json
from detecture.miner.support.progress import say
from detecture.model.evaluation.intervals import Estimate, bootstrap
from detecture.model.evaluation.run import REPORT, default_folder, free_folder
from detecture.model.predicting.folder import results_folder
from detecture.schemas import DetectureError
from detecture.schemas.base import FORMAT_VERSION, Record, digest_of
from detecture.schemas.errors import check_limit
from detecture.schemas.files import write_file
from detecture.schemas.scenes import Half, half_of

if TYPE_CHECKING:
    from .settings import Settings

RESAMPLES = 200
FIGURES = "AP", "AP50", "AP75", "AP small", "AP medium", "AP large", "AR1", "AR10", "AR100"


class InstancesEvaluation(Record):
    """The contents of `report.json`. Figures run from 0 to 100, and are keyed by ranking: raw and io, or given."""

    format_version: int = FORMAT_VERSION
    out: Path
    data: Path
    half: Half | None
    images: int
    ap: dict[str, Estimate]
    figures: dict[str, dict[str, float | None]]  # None where there is no true instance of that size
    io_less_raw: Estimate | None
    failed: dict[str, str]  # photos whose instances all count as missed
    seconds: float


def evaluate_instances(
    data: str | Path,
    *,
    predictions: str | Path | None = None,
    images: str | Path | None = None,
    half: Half | None = None,
    limit: int | None = None,
    settings: Settings | None = None,
    out: str | Path | None = None,
    device: str | None = None,
) -> InstancesEvaluation:
    """Score a file of `predictions`, or else find all of the file's classes in its photos and score that."""
    started, path = time.monotonic(), Path(data).expanduser()
    check_limit(limit)
    truth = _load(path)
    chosen = [one for one in truth.imgs.values() if half in (None, half_of(Path(one["file_name"]).stem))][:limit]
    if not any(truth.imgToAnns[one["id"]] for one in chosen):
        raise DetectureError(f"{path} has no instance in the {len(chosen):,} images that were chosen.")
    given = Path(predictions).expanduser() if predictions else None
    about: Json = {"data": str(path.resolve()), "half": half, "limit": limit}
    if given:
        about |= {"predictions": str(given.resolve()), "digest": digest_of(given.read_bytes())}
    else:
        about |= {"images": images and str(Path(images).expanduser().resolve())} | _all_of(settings)
    plain = default_folder(path, path.stem, given.stem if given else None, half, limit and f"first-{limit}")
    with results_folder(out or free_folder(plain, about), "evaluate", about) as folder:
        failed: dict[str, str] = {}
        if given:
            results = {"given": _results(_read(given), truth, given)}
        else:
            results, failed = _run(truth, _photos(chosen, path, images), folder / "instances", settings, device)
        say("Scoring, and resampling for the intervals.")
        scored = {name: _scored(truth, some, [one["id"] for one in chosen]) for name, some in results.items()}
        aps = {name: ap for name, (_, ap) in scored.items()}
        gain = None if given else bootstrap(lambda drawn: aps["io"](drawn) - aps["raw"](drawn), len(chosen), RESAMPLES)
        report = InstancesEvaluation(
            out=folder,
            data=path,
            half=half,
            images=len(chosen),
            ap={name: bootstrap(ap, len(chosen), RESAMPLES) for name, ap in aps.items()},
            figures={name: figures for name, (figures, _) in scored.items()},
            io_less_raw=gain,
            failed=failed,
            seconds=time.monotonic() - started,
        )
        write_file(folder / REPORT, report.model_dump_json(indent=2) + "\n")
    return report


def _all_of(settings: Settings | None) -> Json:
    from .settings import Settings  # it imports torch, which a file of predictions does not need

    return (settings or Settings()).model_dump(mode="json")


def _run(
    truth: COCO, photos: list[Path], folder: Path, settings: Settings | None, device: str | None
) -> tuple[dict[str, list[Json]], dict[str, str]]:
    from .command import as_coco, instances
    from .settings import Ranking

    classes = list({_key(one["name"]): " ".join(one["name"].split()) for one in truth.cats.values()}.values())
    failed = instances(photos, classes, out=folder, settings=settings, device=device).failed
    return {name: _results(as_coco(folder, classes, name), truth, folder) for name in get_args(Ranking)}, failed


def _photos(images: list[Json], data: Path, folder: str | Path | None) -> list[Path]:
    """Without a `folder`, they lie where COCO's own download puts them, or beside the file."""
    usual = [
        base / name
        for base in (data.parent, data.parent.parent)
        for name in (data.stem.rpartition("_")[2], "images", "")
    ]
    for place in [Path(folder).expanduser()] if folder else usual:
        if (place / images[0]["file_name"]).is_file():
            return [place / one["file_name"] for one in images]
    raise DetectureError(f"Cannot find {images[0]['file_name']}, a photo of {data}. Name its folder with --images.")


def _results(given: Any, truth: COCO, source: Path) -> list[Json]:
    """COCO's list of results as it is, or a whole COCO file, whose ids are matched to the truth's by name."""
    try:
        if isinstance(given, dict):
            images = _matched(given["images"], truth.imgs, "file_name")
            classes = _matched(given["categories"], truth.cats, "name")
            if not (images and classes):
                raise DetectureError(f"{source} shares no photo or no class with the data.")
            known = (one for one in given["annotations"] if one["image_id"] in images and one["category_id"] in classes)
            given = [
                one | {"image_id": images[one["image_id"]], "category_id": classes[one["category_id"]]} for one in known
            ]
        for one in given:
            image = truth.imgs[one["image_id"]]
            if one["segmentation"]["size"] != [image["height"], image["width"]]:
                raise DetectureError(f"{source} has a mask of another size than the data gives {image['file_name']}.")
        return [{key: one[key] for key in ("image_id", "category_id", "score", "segmentation")} for one in given]
    except (KeyError, TypeError) as error:
        raise DetectureError(f"{source} does not hold scored RLE masks of the data's images ({error!r}).") from None


def _matched(theirs: list[Json], ours: dict[Any, Json], field: str) -> dict[Any, Any]:
    """Our id for each of theirs. Where no whole name fits, a name without its folders does, if only one has it."""
    ids: dict[str, Any] = {}
    for id_, one in ours.items():
        short = _key(one[field]).rpartition("/")[2]
        ids[short] = None if short in ids else id_
    ids |= {_key(one[field]): id_ for id_, one in ours.items()}
    return {one["id"]: id_ for one in theirs if (id_ := ids.get(_key(one[field]))) is not None}


def _key(name: str) -> str:
    return " ".join(name.casefold().split())


def _scored(
    truth: COCO, results: list[Json], ids: list[Any]
) -> tuple[dict[str, float | None], Callable[[np.ndarray], float]]:
    """The evaluator's figures, and a function that gives the AP of any resample of the images."""
    with redirect_stdout(io.StringIO()):
        evaluator = COCOeval(truth, truth.loadRes(results) if results else COCO(), "segm")
        evaluator.params.imgIds = ids
        evaluator.evaluate()
        evaluator.accumulate()
        evaluator.summarize()
    figures = {
        name: 100 * float(value) if value >= 0 else None for name, value in zip(FIGURES, evaluator.stats, strict=False)
    }
    matches = np.array(evaluator.evalImgs).reshape(len(truth.cats), len(evaluator.params.areaRng), len(ids))
    evaluator.params.areaRng, evaluator.params.maxDets = evaluator.params.areaRng[:1], evaluator.params.maxDets[-1:]
    known: dict[bytes, float] = {}

    def ap(drawn: np.ndarray) -> float:
        if drawn.tobytes() not in known:
            evaluator.evalImgs = matches[:, :, drawn].ravel().tolist()
            with redirect_stdout(io.StringIO()):
                evaluator.accumulate()
            precision = evaluator.eval["precision"]
            known[drawn.tobytes()] = 100 * float(precision[precision >= 0].mean()) if precision.max() >= 0 else 0
        return known[drawn.tobytes()]

    return figures, ap


def _load(path: Path) -> COCO:
    try:
        with redirect_stdout(io.StringIO()):
            truth = COCO()
            truth.dataset = {"info": {}} | _read(path)
            truth.createIndex()
        needed = (
            (truth.imgs, ("file_name", "width", "height")),
            (truth.cats, ("name",)),
            (truth.anns, ("segmentation", "area", "iscrowd")),
        )
        for entries, keys in needed:
            if missing := [key for entry in entries.values() for key in keys if key not in entry]:
                raise KeyError(missing[0])
    except (KeyError, TypeError) as error:
        raise DetectureError(f"{path} is not a COCO file of instance masks ({error!r}).") from None
    return truth


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DetectureError(f"{path} is not valid JSON: {error}.") from None

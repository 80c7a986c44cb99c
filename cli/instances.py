"""`detecture instances`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options as o
from .shell import Json, fail, show

if TYPE_CHECKING:
    from detecture.model.tides.command import InstancesReport
    from detecture.model.tides.evaluation import InstancesEvaluation
    from detecture.model.tides.settings import Settings

SHOWN = 10  # classes, and failed photos


def instances(
    photos: o.Photos,
    classes: Annotated[str, typer.Option(help='Names with commas between them, such as "cat,dog".')],
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("instances"),
    setting: o.Setting = None,
    device: o.Device = None,
    as_json: Json = False,
) -> None:
    """Find a mask for each instance of some classes, with no training.

    It writes a COCO file, and a picture of each photo. The same command resumes.
    """
    from detecture import model
    from detecture.miner.support.text import counted

    report = model.instances(photos, classes, out=out, settings=settings_of(setting), device=device)
    show(report, as_json, _summary)
    if report.failed:
        fail(f"{counted(len(report.failed), 'photo')} failed.")


def settings_of(changes: list[str] | None) -> Settings | None:
    if not changes:
        return None
    from pydantic import ValidationError

    from detecture.model.tides.settings import Settings
    from detecture.schemas.errors import first_problem

    pairs = {name.strip().replace("-", "_"): value for name, _, value in (one.partition("=") for one in changes)}
    try:
        return Settings.model_validate(
            {name: value.split(",") if name == "window_sizes" else value for name, value in pairs.items()}
        )
    except ValidationError as error:
        fail(f"--setting {first_problem(error)}. The settings are {', '.join(Settings.model_fields)}.")


def _summary(report: InstancesReport) -> str:
    from detecture.miner.support.text import counted
    from detecture.model.tides.command import COCO_FILE

    found = f"{counted(report.counts.total(), 'instance')} in {counted(len(report.ids), 'photo')}"
    lines = [f"{report.out / COCO_FILE}: {found}, {report.seconds:.1f} s"]
    lines += [f"  {count:>7,} {name}" for name, count in report.counts.most_common(SHOWN)]
    lines += [f"  failed: {photo}: {reason}" for photo, reason in list(report.failed.items())[:SHOWN]]
    return "\n".join([*lines, f"Pictures: {report.out / '*.overlay.jpg'}"])


def instances_evaluation_summary(report: InstancesEvaluation) -> str:
    from detecture.miner.support.text import counted
    from detecture.model.tides.evaluation import FIGURES

    half = f" ({report.half} half)" if report.half else ""
    lines = [f"{report.data}: {counted(report.images, 'image')}{half}, {report.seconds:.1f} s", ""]
    lines.append(f"  {'scores':<11}" + "".join(f"{name:>8}" for name in report.figures))
    for title in FIGURES:
        values = (figures[title] for figures in report.figures.values())
        lines.append(f"  {title:<11}" + "".join(f"{'-' if value is None else f'{value:.1f}':>8}" for value in values))
    intervals = report.ap | ({"io less raw": report.io_less_raw} if report.io_less_raw else {})
    lines += ["", "AP with 95% intervals:"]
    lines += [f"  {name:<13}{one.value:5.1f} [{one.low:.1f}, {one.high:.1f}]" for name, one in intervals.items()]
    lines += [
        f"Failed, and counted as empty: {photo}: {reason}" for photo, reason in list(report.failed.items())[:SHOWN]
    ]
    return "\n".join([*lines, f"Report: {report.out}"])

"""`detecture evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from . import options as o
from .predicting import Detail
from .shell import Json, fail, show

if TYPE_CHECKING:
    from detecture.model.evaluation.report import EvaluationReport

SHOWN, NAMES = 5, 15  # failed images, and names


def evaluate(
    data: Annotated[
        Path, typer.Argument(help="A run, an export, a folder of photos and masks, a metadata.json, or a COCO file.")
    ],
    checkpoint: o.Checkpoint = None,
    predictions: Annotated[
        Path | None, typer.Option(help="Score these and run no model: a folder of label maps, or COCO results.")
    ] = None,
    zero_is_region: Annotated[
        bool | None,
        typer.Option(
            "--zero-is-region/--zero-is-no-region",
            help="What 0 means in --predictions, and in masks with no --classes. [default: ask where it is unclear]",
        ),
    ] = None,
    mode: Annotated[
        Literal["exact", "blind", "named", "teacher-forced", "swapped"] | None,
        typer.Option(
            help="What the method is told: the true count, nothing, the true class names, the true descriptions, or "
            "those with names and appearances swapped. [default: exact on two-texture data, else blind]"
        ),
    ] = None,
    texture: Annotated[
        list[str] | None, typer.Option(help="Ask every photo for this class, and score by name; repeat it for several.")
    ] = None,
    detail: Detail = None,
    baseline: Annotated[
        Literal["one-region", "untrained"], typer.Option(help="What to compare with, on the same images.")
    ] = "one-region",
    anchor_free: o.AnchorFree = False,
    sam_text: o.SamText = False,
    half: Annotated[Literal["tuning", "held-out"] | None, typer.Option(help="Take only this half of the data.")] = None,
    split: Annotated[
        str | None, typer.Option(help="A split of an export or a folder. [default: one kept for testing]")
    ] = None,
    classes: Annotated[Path | None, typer.Option(help="A folder's table of classes, as for `mine folder`.")] = None,
    images: Annotated[Path | None, typer.Option(help="The folder of photos, for COCO or for another layout.")] = None,
    masks: o.Masks = None,
    void: o.Void = None,
    setting: o.Setting = None,
    limit: Annotated[int | None, typer.Option(help="Take only the first N images.")] = None,
    out: Annotated[Path | None, typer.Option(help="The folder for the report. [default: one in evaluations/]")] = None,
    device: o.Device = None,
    as_json: Json = False,
) -> None:
    """Score partitions against true ones, or instances against a COCO file.

    It writes the figures, and a page with the best and worst cases. The same command resumes.
    """
    from detecture import model
    from detecture.model.evaluation.datasets import is_coco_file

    if is_coco_file(data.expanduser()):
        from .instances import instances_evaluation_summary, settings_of

        named = any((checkpoint, mode, texture, split, classes, masks, void, anchor_free, sam_text))
        if named or (zero_is_region, detail, baseline) != (None, None, "one-region"):
            fail(f"{data} is a COCO file. The options for partitions do not apply to it.")
        found = model.evaluate_instances(
            data,
            predictions=predictions,
            images=images,
            half=half,
            limit=limit,
            settings=settings_of(setting),
            out=out,
            device=device,
        )
        show(found, as_json, instances_evaluation_summary)
        return
    if setting:
        fail(f"--setting goes with a COCO file, which {data} is not.")
    method = None
    if checkpoint or anchor_free or sam_text:
        method = model.load_method(checkpoint, anchor_free=anchor_free, sam_text=sam_text, device=device)
    report = model.evaluate(
        data,
        method=method,
        predictions=predictions,
        zero_is_region=zero_is_region,
        mode=mode,
        textures=texture or (),
        detail=detail,
        baseline=baseline,
        half=half,
        split=split,
        classes=classes,
        images=images,
        masks=masks,
        void=void or (),
        limit=limit,
        out=out,
        device=device,
    )
    show(report, as_json, evaluation_summary)


def evaluation_summary(report: EvaluationReport) -> str:
    from detecture.miner.support.text import counted
    from detecture.model.evaluation.report import TITLES
    from detecture.model.evaluation.run import PAGE

    lines = [f"{report.data}: {counted(report.images, 'image')} ({report.protocol}), {report.seconds:.1f} s", ""]
    width = max(26, len(report.method) + 2)
    lines.append(f"  {'':<13}{report.method:<{width}}{report.against.replace('-', ' '):<26}difference")
    for name, score in report.scores.items():
        lines.append(f"  {TITLES[name]:<13}{score!s:<{width}}{report.baseline[name]!s:<26}{report.gain[name]}")
    lines += _name_lines(report) if report.names else []
    lines += [
        "",
        f"Means with 95% intervals. Regions: {report.predicted_count:.2f} predicted, {report.true_count:.2f} true.",
    ]
    lines += [f"Checkpoint: {report.checkpoint}, revision {report.revision}."] if report.checkpoint else []
    lines += [f"Left out: {count:,} {cause}." for cause, count in report.left_out.items()]
    if report.failed:
        lines.append(f"Failed, and counted as zero: {counted(len(report.failed), 'image')}.")
        lines += [f"  {id_}: {reason}" for id_, reason in list(report.failed.items())[:SHOWN]]
    return "\n".join([*lines, *report.notes, f"Best and worst cases: {report.out / PAGE}"])


def _name_lines(report: EvaluationReport) -> list[str]:
    lines = ["", "    IoU  images  name"]
    for name, one in list(report.names.items())[:NAMES]:
        absent = f" (under 1% in {one.rightly_absent:,} of the {one.absent:,} without it)" if one.absent else ""
        lines.append(f"  {'' if one.iou is None else format(one.iou, '.3f'):>5}  {one.present:>6,}  {name}{absent}")
    lines += [f"{'':17}and {len(report.names) - NAMES:,} more"] if len(report.names) > NAMES else []
    return [*lines, f"  {report.mean_over_names:.3f}{'':10}the mean over names that the data holds"]

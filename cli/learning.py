"""`detecture learn`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import options as o
from .shell import Json, show

if TYPE_CHECKING:
    from detecture.model.learning.job import LearnReport

SHOWN = 5  # examples that were left out


def learn(
    root: Annotated[Path, typer.Argument(help="Photos with their masks, as for `mine folder`.")],
    classes: Annotated[Path | None, typer.Option(help="A table of classes: id and name. [default: ROOT's]")] = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("checkpoints/learnt"),
    source: Annotated[str, typer.Option(help="Another source with masks, as for `mine`.")] = "folder",
    split: Annotated[str | None, typer.Option(help="The split to read, such as train.")] = None,
    images: o.Images = None,
    masks: o.Masks = None,
    void: o.Void = None,
    annotations: o.Annotations = None,
    photo_column: o.PhotoColumn = None,
    mask_column: o.MaskColumn = None,
    steps: Annotated[int, typer.Option(help="How long to learn. More steps also read more of a large corpus.")] = 1600,
    seed: Annotated[int, typer.Option(help="Decides every random choice.")] = 0,
    device: o.Device = None,
    as_json: Json = False,
) -> None:
    """Learn your own classes from a few labelled pictures.

    Unlabelled pixels are ignored, so brush strokes are enough. `predict --checkpoint` then labels other pictures.
    """
    from detecture import model

    report = model.learn(
        root,
        classes=classes,
        out=out,
        source=source,
        split=split,
        images=images,
        masks=masks,
        void=void or (),
        annotations=annotations or (),
        photo_column=photo_column,
        mask_column=mask_column,
        steps=steps,
        seed=seed,
        device=device,
    )
    show(report, as_json, _summary)


def _summary(report: LearnReport) -> str:
    from detecture.miner.support.text import counted, program

    took = "learnt before" if report.learnt_before else f"{report.seconds:.0f} s"
    lines = [f"{report.checkpoint}: {len(report.classes)} classes from {counted(report.examples, 'example')}, {took}"]
    lines += ["", "  label    IoU  labelled pixels  name"]
    for one, iou in zip(report.classes, report.ious, strict=True):
        lines.append(
            f"  {one.label:>5}  {'-' if iou is None else format(iou, '.3f'):>5}  {one.pixels:>15,}  {one.name}"
        )
    scored = ("" if report.whole_examples else "a quarter of the labels of ") + ", ".join(report.set_aside)
    lines += [
        f"   mean  {report.mean_iou:.3f}",
        "",
        f"Scored on {scored}, set aside for the first half of the steps.",
        f"Its mistakes there: {report.mistakes}",
        *report.notes,
    ]
    if report.left_out:
        lines.append(f"Left out: {counted(len(report.left_out), 'picture')}.")
        lines += [f"  {id_}: {cause}" for id_, cause in list(report.left_out.items())[:SHOWN]]
    command = shlex.join([program("detecture"), "predict", "PHOTOS", "--checkpoint", str(report.checkpoint)])
    return "\n".join([*lines, "", "Next:", f"  {command}"])

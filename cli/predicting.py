"""`detecture predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from . import options as o
from .shell import Json, fail, show

if TYPE_CHECKING:
    from detecture.model.predicting.report import PredictReport
    from detecture.schemas import Region

SHOWN = 5  # photos whose regions, or whose faults, are printed
Detail = Annotated[
    float | None, typer.Option(help="From 0, a few large regions, to 1, many small ones. [default: 0.5]")
]


def predict(
    photos: o.Photos,
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("predictions"),
    texture: Annotated[
        list[str] | None,
        typer.Option(help="A texture to look for, by name or description. Repeat it: the k-th gets label k."),
    ] = None,
    detail: Detail = None,
    k: Annotated[
        int | None, typer.Option(help="The number of regions: up to 32, or 6 for compact. [default: found]")
    ] = None,
    checkpoint: o.Checkpoint = None,
    anchor_free: o.AnchorFree = False,
    sam_text: o.SamText = False,
    no_describe: Annotated[bool, typer.Option("--no-describe", help="Run no annotator.")] = False,
    annotator: Annotated[
        Literal["auto", "vocabulary", "measured", "vlm", "claude"],
        typer.Option(help="Who describes the regions. auto: the checkpoint, else vocabulary. Only claude calls out."),
    ] = "auto",
    model: o.Model = None,
    names: o.Names = None,
    price: o.Price = None,
    max_cost: o.MaxCost = None,
    batch: o.Batch = None,
    dry_run: o.DryRun = False,
    device: o.Device = None,
    as_json: Json = False,
) -> None:
    """Split photos into textures, and describe each.

    Each photo gets a label map, a JSON file and a picture. The same command resumes.
    """
    from detecture.miner.annotators.claude.options import ClaudeOptions
    from detecture.miner.annotators.loop import AnnotationStopped
    from detecture.miner.support.text import counted
    from detecture.model import load_method
    from detecture.model.predicting import job

    if no_describe and (annotator != "auto" or names or dry_run):
        fail("--no-describe runs no annotator, so it takes no --annotator, --names or --dry-run.")
    if model and annotator not in ("vlm", "claude"):
        fail("--model names the model of --annotator vlm or --annotator claude. Add one of them.")
    try:
        report = job.predict(
            photos,
            out=out,
            k=k,
            detail=detail,
            method=load_method(
                checkpoint, textures=texture or (), anchor_free=anchor_free, sam_text=sam_text, device=device
            ),
            annotator=None if no_describe else annotator,
            model=model,
            names=names,
            claude=ClaudeOptions(None, price, max_cost, batch, dry_run),
            device=device,
        )
    except AnnotationStopped as stop:
        show(stop.report, as_json, predict_summary)
        raise
    show(report, as_json, predict_summary)
    if faults := len(report.failed) + sum(result.problem is not None for result in report.results):
        fail(f"{counted(faults, 'photo')} could not be split or described.")


def predict_summary(report: PredictReport) -> str:
    from detecture.miner.support.text import counted
    from detecture.model.predicting.results import REPLACED

    lines = []
    for result in report.results[:SHOWN]:
        lines.append(result.photo if report.dry_run else f"{result.photo} -> {report.out / result.id}.overlay.jpg")
        lines += _region_lines(result.regions, report.textures)
    if len(report.results) > SHOWN:
        lines.append(f"and {len(report.results) - SHOWN:,} more")
    lines += [""] if lines else []
    lines.append(f"{report.out}: {counted(len(report.results), 'photo')} by {report.method}, {report.seconds:.1f} s")
    if report.resumed:
        lines.append(f"  resumed     {report.resumed:>7,} split before")
    if report.replaced:
        lines.append(
            f"  replaced    {report.replaced:>7,} made for another version of the photo, the count or the method"
        )
    if report.set_aside:
        lines.append(f"  set aside   {len(report.set_aside):>7,} with their descriptions, in {report.out / REPLACED}")
    if report.rebuilt:
        lines.append(
            f"  rebuilt     {len(report.rebuilt):>7,} with a damaged or lost file, such as {report.rebuilt[0]}"
        )
    if report.areas:
        lines.append(f"Each texture's share of each photo: {report.areas}")
    if len(report.least_sure) > 1:
        lines.append("Least sure, and so the best to label next:")
        lines += [f"  {confidence:.3f}  {photo}" for photo, confidence in report.least_sure.items()]
    undescribed = {result.photo: result.problem for result in report.results if result.problem}
    for title, faults in (("failed", report.failed), ("undescribed", undescribed)):
        lines += [f"  {title:<12}{len(faults):>7,}"] if faults else []
        lines += [f"    {photo}: {reason}" for photo, reason in list(faults.items())[:SHOWN]]
    if spent := report.spending:
        lines.append(f"  spent       ${spent['dollars']:,.4f} on {counted(spent['answers'], 'answer')} in all")
    return "\n".join(lines)


def _region_lines(regions: list[Region], textures: list[str]) -> list[str]:
    lines = {label: f"      {text} (not found)" for label, text in enumerate(textures, 1) if text}
    for region in regions:
        sure = "" if region.confidence is None else f" (confidence {region.confidence:.2f})"
        lines[region.label] = f"{region.area_fraction:>4.0%}  {region.description or ''}{sure}"
    return [f"{label:>3}  {line}".rstrip() for label, line in lines.items()]

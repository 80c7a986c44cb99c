"""The commands that make and describe runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from . import options as o
from .shell import Json, fail, show


def mine(
    source: Annotated[
        str, typer.Argument(help="ade20k, ade20k-full, textured-ade20k, coco, folder, hf, photos or demo.")
    ],
    root: Annotated[Path | None, typer.Option(help="Where the corpus is. Without it, ade20k is downloaded.")] = None,
    split: Annotated[str | None, typer.Option(help="The split to mine, such as train or val.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder. [default: runs/SOURCE-SPLIT]")] = None,
    recipe: Annotated[str | None, typer.Option(help="clean, paper, released or a file. [default: clean]")] = None,
    threshold: Annotated[float | None, typer.Option(help="The score to reach. [default: the run's, or 65]")] = None,
    classes: Annotated[Path | None, typer.Option(help="A table of classes: id, name and kind.")] = None,
    images: o.Images = None,
    masks: o.Masks = None,
    void: o.Void = None,
    annotations: o.Annotations = None,
    photo_column: o.PhotoColumn = None,
    mask_column: o.MaskColumn = None,
    objects: Annotated[
        Literal["patches", "instances"] | None,
        typer.Option(help="photos: where the share of objects comes from. [default: patches]"),
    ] = None,
    verify: Annotated[bool, typer.Option("--verify", help="Measure whether regions are distinct and pure.")] = False,
    device: o.Device = None,
    score_only: Annotated[bool, typer.Option("--score-only", help="Write the scores and no samples.")] = False,
    limit: Annotated[int | None, typer.Option(help="Take only the first N images.")] = None,
    workers: o.Workers = None,
    engine: o.EngineName = "local",
    ray_address: o.RayAddress = None,
    annotator: o.AnnotatorName = "auto",
    model: o.Model = None,
    names: o.Names = None,
    price: o.Price = None,
    max_cost: o.MaxCost = None,
    batch: o.Batch = None,
    dry_run: o.DryRun = False,
    as_json: Json = False,
) -> None:
    """Find scenes with several textures, and describe their regions.

    The same command resumes a run that was stopped. With another --threshold, it changes the run in place.
    """
    from detecture import miner

    from .summaries import mine_summary

    labeller = verifier = None
    if source == "photos":
        from detecture.model.labelling import PhotoLabeller

        labeller = PhotoLabeller(device, objects or "patches")
    elif objects:
        fail("--objects goes with the source photos.")
    if verify:
        from detecture.model.verification import FeatureVerifier

        verifier = FeatureVerifier(device)
    _finish(
        lambda: miner.mine(
            source,
            root=root,
            split=split,
            out=out,
            recipe=recipe,
            threshold=threshold,
            annotator=annotator,
            model=model,
            names=names,
            device=device,
            claude=miner.ClaudeOptions(None, price, max_cost, batch, dry_run),
            verifier=verifier,
            score_only=score_only,
            limit=limit,
            workers=workers,
            engine=engine,
            ray_address=ray_address,
            classes=classes,
            images=images,
            masks=masks,
            void=void or None,
            annotations=annotations or None,
            photo_column=photo_column,
            mask_column=mask_column,
            labeller=labeller,
        ),
        as_json,
        mine_summary,
    )


def annotate(
    run: o.RunFolder,
    annotator: o.AnnotatorName = "auto",
    replace: Annotated[bool, typer.Option("--replace", help="Also replace another annotator's text.")] = False,
    model: o.Model = None,
    names: o.Names = None,
    price: o.Price = None,
    max_cost: o.MaxCost = None,
    batch: o.Batch = None,
    dry_run: o.DryRun = False,
    concurrency: o.Concurrency = 32,
    timeout: o.Timeout = 60,
    device: o.Device = None,
    as_json: Json = False,
) -> None:
    """Describe the samples of a run that have no descriptions."""
    from detecture import miner

    from .summaries import annotate_summary

    claude = miner.ClaudeOptions(None, price, max_cost, batch, dry_run, concurrency, timeout)
    _finish(
        lambda: miner.annotate(run, annotator, replace=replace, claude=claude, model=model, names=names, device=device),
        as_json,
        annotate_summary,
    )


def augment(
    run: o.RunFolder,
    textures: Annotated[Path, typer.Option(help="A folder or zip of texture photos, such as DTD.")],
    out: Annotated[Path | None, typer.Option(help="The new run's folder. [default: RUN-augmented]")] = None,
    strength: Annotated[
        list[float] | None, typer.Option(help="From 0 to 1; repeat it for several. [default: 0.25, 0.5, 0.75, 1]")
    ] = None,
    seed: Annotated[int, typer.Option(help="Decides which textures go where.")] = 0,
    workers: o.Workers = None,
    engine: o.EngineName = "local",
    ray_address: o.RayAddress = None,
    annotator: o.AnnotatorName = "auto",
    model: o.Model = None,
    names: o.Names = None,
    price: o.Price = None,
    max_cost: o.MaxCost = None,
    batch: o.Batch = None,
    dry_run: o.DryRun = False,
    device: o.Device = None,
    as_json: Json = False,
) -> None:
    """Make a training run by blending texture photos into each region."""
    from detecture import miner
    from detecture.miner.augmenting.variants import STRENGTHS

    from .summaries import augment_summary

    _finish(
        lambda: miner.augment(
            run,
            textures,
            out=out,
            strengths=strength or STRENGTHS,
            seed=seed,
            annotator=annotator,
            model=model,
            names=names,
            device=device,
            claude=miner.ClaudeOptions(None, price, max_cost, batch, dry_run),
            workers=workers,
            engine=engine,
            ray_address=ray_address,
        ),
        as_json,
        augment_summary,
    )


def explain(
    run: o.RunFolder,
    id: Annotated[str, typer.Argument(help="An image's id: its file's stem.")],
    as_json: Json = False,
) -> None:
    """Show each term of one image's score."""
    from detecture import miner

    from .summaries import explain_summary

    show(miner.explain(run, id), as_json, explain_summary)


def status(run: o.RunFolder, as_json: Json = False) -> None:
    """Say what a run holds, what is pending or spent, and what to do next."""
    from detecture import miner

    from .summaries import status_summary

    show(miner.status(run), as_json, status_summary)


def _finish(job: Callable[[], Any], as_json: bool, render: Callable[[Any], str]) -> None:
    """Print a job's summary even if describing stopped, and fail if any sample could not be described."""
    from detecture.miner.annotators.loop import AnnotationStopped
    from detecture.miner.support.text import counted

    try:
        report = job()
    except AnnotationStopped as stop:
        show(stop.report, as_json, render)
        raise
    show(report, as_json, render)
    annotation = getattr(report, "annotation", report)
    if annotation and annotation.problems:
        fail(f"{annotation.annotator} could not describe {counted(sum(annotation.problems.values()), 'sample')}.")

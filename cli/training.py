"""The commands that make checkpoints."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from . import options as o
from .shell import Json, fail, show

if TYPE_CHECKING:
    from detecture.model.training.comparison import Comparison
    from detecture.model.training.job import TrainReport

FEWEST_TO_JUDGE = 10  # samples; below this, a bootstrap interval is too narrow

Vlm = Annotated[str | None, typer.Option(help="Another Qwen3-VL or SmolVLM: a Hub id or a folder.")]
Sam = Annotated[str | None, typer.Option(help="Another SAM 3 (paper) or SAM 2 (compact): a Hub id or a folder.")]


def train(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs, or exports.")],
    preset: Annotated[
        Literal["quick", "compact", "paper"] | None,
        typer.Option(help="quick takes minutes on a CPU, and compact an hour. paper needs a GPU. [default: quick]"),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The folder to write. [default: training/PRESET]")] = None,
    start: Annotated[Path | None, typer.Option(help="Start from this checkpoint's weights, with its preset.")] = None,
    epochs: Annotated[int | None, typer.Option(help="quick: passes over the data. [default: 4 or more]")] = None,
    max_steps: Annotated[int | None, typer.Option(help="Shorten the training to this many steps in all.")] = None,
    stage1_epochs: Annotated[int | None, typer.Option(help="Epochs with the language model frozen.")] = None,
    stage2_epochs: Annotated[int | None, typer.Option(help="Epochs that also train LoRA and the [SEG] rows.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Samples to a step, over all processes.")] = None,
    rate: Annotated[
        list[str] | None,
        typer.Option(metavar="GROUP=RATE", help="The peak rate of bridge, head, dustbin, lora or seg."),
    ] = None,
    validation: Annotated[float, typer.Option(help="The share of scenes that are set aside to judge it.")] = 0.1,
    held_out: Annotated[float, typer.Option(help="The share of scenes left untouched, for `evaluate`.")] = 0,
    seed: Annotated[int, typer.Option(help="Decides the first values, the order and the dropout.")] = 42,
    released_weighting: Annotated[
        bool, typer.Option("--released-weighting", help="Use the authors' language loss, which never teaches stopping.")
    ] = False,
    skip_pending: o.SkipPending = False,
    exclude_tag: o.ExcludeTag = None,
    min_score: o.MinScore = None,
    vlm: Vlm = None,
    sam: Sam = None,
    dino: Annotated[str | None, typer.Option(help="compact: another DINOv2, as a Hub id or a folder.")] = None,
    cache: Annotated[
        Path | None,
        typer.Option(help="Keep frozen features here, for later trainings. [default: in --out, until done]"),
    ] = None,
    cache_gb: Annotated[float, typer.Option(min=0, help="The most disk that they may take.")] = 20,
    device: o.Device = None,
    as_json: Json = False,
) -> None:
    """Train a model on mined samples. The same command resumes."""
    from detecture import model

    try:
        rates = {group.strip(): float(value) for group, value in (one.split("=") for one in rate or ())}
    except ValueError:
        fail("Give each --rate as GROUP=RATE, such as lora=1e-5.")
    report = model.train(
        *runs,
        preset=preset,
        out=out,
        start=start,
        epochs=epochs,
        stage1_epochs=stage1_epochs,
        stage2_epochs=stage2_epochs,
        max_steps=max_steps,
        batch_size=batch_size,
        rates=rates,
        validation=validation,
        held_out=held_out,
        seed=seed,
        released_weighting=released_weighting,
        skip_pending=skip_pending,
        exclude_tags=exclude_tag or (),
        min_score=min_score,
        vlm=vlm,
        sam=sam,
        dino=dino,
        cache=cache,
        cache_gb=cache_gb,
        device=device,
    )
    if os.environ.get("RANK", "0") == "0":
        show(report, as_json, _summary)


def import_checkpoint(
    file: Annotated[Path, typer.Argument(help="The authors' best.pt.")],
    prompt: Annotated[Path, typer.Option(help="Their prompt: a TOML file with system, open_range and exact.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("checkpoints/released"),
    vlm: Vlm = None,
    sam: Sam = None,
    as_json: Json = False,
) -> None:
    """Turn the authors' released weights into a checkpoint folder."""
    from detecture import model

    report = model.import_checkpoint(file, prompt, out=out, vlm=vlm, sam=sam)
    show(report, as_json, lambda _: f"{out}: {report.values:,} trained values\n\n{_next(out)}")


def _summary(report: TrainReport) -> str:
    took = f"{report.seconds:.0f} s" + (f", resumed at {report.resumed_at:,}" if report.resumed_at else "")
    lines = [
        f"{report.checkpoint}: from step {report.best['step']:,.0f} of {report.steps:,}, {took}",
        "",
        f"  trained on    {report.train_samples:>9,}",
        f"  validated on  {report.validation_samples:>9,}",
        *(f"  left out      {count:>9,} {cause}" for cause, count in report.left_out.items()),
    ]
    if report.comparison:
        lines += ["", *_comparison_lines(report.comparison)]
    elif "piou" in report.best:
        lines += ["", f"Validation loss {report.best['loss']:.3f}, teacher-forced pIoU {report.best['piou']:.3f}."]
    return "\n".join([*lines, "", _next(report.checkpoint)])


def _comparison_lines(comparison: Comparison) -> list[str]:
    from detecture.miner.support.text import counted
    from detecture.model.evaluation.report import TITLES

    lines = [f"On {counted(comparison.samples, 'sample')} set aside, with the count hidden:"]
    lines.append(f"  {'':<6}{'trained':<9}{'untrained':<11}difference, with its 95% interval")
    for name, gain in comparison.gain.items():
        lines.append(f"  {TITLES[name]:<6}{comparison.trained[name]:<9.3f}{comparison.untrained[name]:<11.3f}{gain}")
    lead = comparison.gain["piou"]
    if comparison.samples < FEWEST_TO_JUDGE:
        return [*lines, "These are too few to tell whether training helped. Mine more scenes, or raise --validation."]
    if lead.low > 0:
        return [*lines, "Training helped."]
    return [*lines, f"Training {'did harm' if lead.high < 0 else 'made no clear difference'}. More scenes may help."]


def _next(checkpoint: Path) -> str:
    from detecture.miner.support.text import program

    return f"Next:\n  {shlex.join([program('detecture'), 'predict', 'PHOTO', '--checkpoint', str(checkpoint)])}"

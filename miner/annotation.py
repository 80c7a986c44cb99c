"""Stage 4 for a run: describe the samples that lack descriptions, and store each result as it comes."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from detecture.schemas import Annotation, DetectureError, Run, Sample
from detecture.schemas.files import sole_writer

from .annotators.base import Annotator, Save
from .annotators.choice import automatic, build, kind_of
from .annotators.claude.options import ClaudeOptions
from .progress import progress, say

SAVE_SECONDS = 3.0


@dataclass(frozen=True)
class AnnotateReport:
    run: Path
    annotator: str
    described: int  # samples of the run that have descriptions now, by any annotator
    pending: int  # samples that have none
    new: int = 0  # described by this call
    problems: dict[str, int] = field(default_factory=dict)  # why this call failed on samples, and on how many
    stopped: str | None = None  # what ended the job early
    estimated_dollars: float | None = None
    spending: dict[str, Any] | None = None  # tokens and dollars, over the whole life of the run
    dry_run: bool = False


class AnnotationStopped(DetectureError):
    """Describing ended early. The mined shards and every finished description are kept."""

    def __init__(self, message: str, report: Any) -> None:
        super().__init__(message)
        self.report = report  # what the function would have returned


def annotate(
    run: str | Path, annotator: str | Annotator = "auto", *, replace: bool = False, claude: ClaudeOptions | None = None
) -> AnnotateReport:
    """Describe a run's samples that have no descriptions, or with `replace` also those of another annotator.

    A reviewer's edits always stay. Samples that could not be described are counted in the report.
    """
    if kind_of(annotator) == "none":
        raise DetectureError("The annotator none describes nothing. Choose claude, vlm, vocabulary or measured.")
    with sole_writer(Run(run).path):
        opened = Run(run)
        kind, why = kind_of(annotator), "as asked"
        if kind == "auto":
            kind, why = _automatic(opened, replace, dry_run=bool(claude and claude.dry_run))
        say(f"Annotator: {kind} ({why}).")
        report = describe_run(opened, annotator, kind, replace, claude)
    if report.stopped:
        raise AnnotationStopped(report.stopped, report)
    return report


def describe_run(
    run: Run, asked: str | Annotator, kind: str, replace: bool = False, claude: ClaudeOptions | None = None
) -> AnnotateReport:
    """`annotate`, for a caller that holds the run's lock and has settled on `kind`. A stop is in the report."""
    dry_run = bool(claude and claude.dry_run)
    problems: Counter[str] = Counter()
    name, new, stopped, annotator = kind, 0, None, None
    earlier = run.annotations.read()
    current = {sample.id: _current(sample, earlier) for sample in run.samples(pictures=False)}
    try:
        annotator = build(kind, run.path, claude) if isinstance(asked, str) else asked
        name = annotator.name
        wanted = {id_ for id_, had in current.items() if had is None or (replace and had.annotator != name)}
        if wanted and kind == "claude" and asked == "auto" and not run.info.public and not dry_run:
            raise DetectureError("These photos leave the machine only if you pass --annotator claude.")
        if dry_run and kind != "claude":
            say(f"Nothing was written: {name} would describe {len(wanted):,} samples at no cost.")
        elif wanted:
            if not dry_run:
                run.update(annotator=kind)
            with _saving(run) as store, progress("Describing", len(wanted)) as advance:

                def save(annotation: Annotation) -> None:
                    nonlocal new
                    if annotation.problem:
                        problems[annotation.problem] += 1
                        if had := current[annotation.id]:  # a failed upgrade keeps the text that it would replace
                            annotation = had.replace(problem=annotation.problem)
                    new += annotation.problem is None
                    store(annotation)
                    advance(1)

                annotator.annotate(_Some(run, wanted), save)
    except DetectureError as stop:
        stopped = str(stop)
        problems.pop(stopped, None)
    if not dry_run:
        run.annotations.compact()

    described = sum(sample.described for sample in run.samples(pictures=False))
    spending = getattr(annotator, "spending", None)
    return AnnotateReport(
        run.path,
        name,
        described,
        len(current) - described,
        new,
        dict(problems.most_common()),
        stopped,
        getattr(annotator, "estimate", None),
        spending and spending._asdict(),
        dry_run,
    )


def _automatic(run: Run, replace: bool, dry_run: bool) -> tuple[str, str]:
    if dry_run:
        return "claude", "a dry run shows what it would cost"
    if run.info.annotator != "none" and not (replace and run.info.annotator == "measured"):
        return run.info.annotator, "the run chose it before"
    kind, why = automatic(run.info.public)
    if replace and kind == "measured":  # it would only ever replace better text
        raise DetectureError(f"--replace needs a named --annotator here, since {why}.")
    return kind, why


def _current(sample: Sample, annotations: dict[str, Annotation]) -> Annotation | None:
    had = annotations.get(sample.id)
    return had if had and had.digest == sample.digest and had.descriptions else None


@contextmanager
def _saving(run: Run) -> Iterator[Save]:
    """Gathers annotations, and appends them to the run every few seconds and at the end, however it comes."""
    gathered: list[Annotation] = []
    saved_at = time.monotonic()

    def store(annotation: Annotation) -> None:
        nonlocal saved_at
        gathered.append(annotation)
        if time.monotonic() - saved_at > SAVE_SECONDS:
            run.annotations.append(gathered)
            gathered.clear()
            saved_at = time.monotonic()

    try:
        yield store
    finally:
        run.annotations.append(gathered)


@dataclass(frozen=True)
class _Some:
    run: Run
    ids: set[str]

    def __iter__(self) -> Iterator[Sample]:
        return (sample for sample in self.run.mined_samples() if sample.id in self.ids)

    def __len__(self) -> int:
        return len(self.ids)

"""Stage 4: describe the samples that lack descriptions, and store each result as it comes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from detecture.miner.annotators.base import Annotator, Save
from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.annotators.claude.account import share_answers
from detecture.miner.annotators.claude.options import ClaudeOptions
from detecture.miner.annotators.loop import AnnotationStopped, Described, describe
from detecture.miner.support.progress import progress, say
from detecture.schemas import Annotation, DetectureError, Run, Sample
from detecture.schemas.files import sole_writer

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


def annotate(
    run: str | Path,
    annotator: str | Annotator = "auto",
    *,
    replace: bool = False,
    claude: ClaudeOptions | None = None,
    model: str | None = None,
    device: str | None = None,
    names: str | Path | None = None,
) -> AnnotateReport:
    """Describe a run's samples that have no descriptions, or with `replace` also those of another annotator.

    A reviewer's edits always stay. Samples that could not be described are counted in the report.
    """
    request = AnnotatorRequest(annotator, claude, model, device, names)
    if request.kind == "none":
        raise DetectureError("The annotator none describes nothing. Choose claude, vlm, vocabulary or measured.")
    with sole_writer(Run(run).path):
        report = _describe_missing(Run(run), request, replace)
    if report.stopped:
        raise AnnotationStopped(report.stopped, report)
    return report


def describe_run(run: Run, request: AnnotatorRequest) -> AnnotateReport | None:
    """`annotate`, for a caller that holds the run's lock. A stop is in the report."""
    return None if request.kind == "none" else _describe_missing(run, request, replace=False)


def _describe_missing(run: Run, request: AnnotatorRequest, replace: bool) -> AnnotateReport:
    choice = request.choose(run.info, replace)
    say(f"Annotator: {choice.kind} ({choice.why}).")
    name, done, earlier, before = choice.kind, Described(), run.annotations.read(), run.info
    kept = {sample.id for sample in run.samples(pictures=False)}  # annotations are of the regions as they were mined
    current = {one.id: _current(one, earlier) for one in run.mined_samples(pictures=False) if one.id in kept}
    try:
        annotator = request.build(choice, run.home)
        name = annotator.name
        wanted = {id_: had for id_, had in current.items() if had is None or (replace and had.annotator != name)}
        if request.dry_run and choice.kind != "claude":
            say(f"Nothing was written: {name} would describe {len(wanted):,} samples at no cost.")
        elif wanted:
            if not request.dry_run:
                if choice.kind == "claude" and request.kind == "auto" and not run.info.public:
                    raise DetectureError("These photos leave the machine only if you pass --annotator claude.")
                run.update(annotator=choice.kind, annotator_model=choice.model)
            done = _describe_wanted(run, annotator, wanted)
    except DetectureError as stop:
        done = Described(stopped=str(stop))
    if not request.dry_run:
        share_answers(run.home)
        run.annotations.compact()
        if done.stopped and not done.began:  # a failed start must not steer the next command
            run.update(annotator=before.annotator, annotator_model=before.annotator_model)

    described = sum(sample.described for sample in run.samples(pictures=False))
    return AnnotateReport(
        run.home,
        name,
        described,
        len(current) - described,
        done.new,
        dict(done.problems.most_common()),
        done.stopped,
        done.bill.estimated_dollars,
        done.spending,
        request.dry_run,
    )


def _describe_wanted(run: Run, annotator: Annotator, wanted: dict[str, Annotation | None]) -> Described:
    """`wanted` has the text that each sample holds now, which stays if the annotator fails on it."""
    with _saving(run) as store, progress("Describing", len(wanted)) as advance:

        def save(annotation: Annotation) -> None:
            had = wanted[annotation.id]
            store(had.replace(problem=annotation.problem) if had and annotation.problem else annotation)
            advance(1)

        return describe(annotator, _Some(run, set(wanted)), save)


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

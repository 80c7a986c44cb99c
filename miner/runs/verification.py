"""`mine --verify`: measure whether a run's regions are what they should be, each one texture and unlike the next."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from detecture.miner.support.progress import progress
from detecture.schemas import Run, Sample
from detecture.schemas.files import sole_writer
from detecture.schemas.records import CHECK_TAGS, Check

SAVE_EVERY = 25  # samples: the most that a kill can cost


class Verifier(Protocol):
    def check(self, sample: Sample) -> Check:
        """The distinctness and the mixture of each region, and the tags that they earn the sample."""


@dataclass(frozen=True)
class VerifyReport:
    run: Path
    checked: int  # samples of the run that have measures now
    new: int  # measured by this call
    flagged: dict[str, int]  # how many of the checked samples have each tag


def verify(run: str | Path, verifier: Verifier) -> VerifyReport:
    """Measure the samples of a run that have not been measured. No score, region or description changes."""
    with sole_writer(Run(run).path):
        return verify_run(Run(run), verifier)


def verify_run(run: Run, verifier: Verifier) -> VerifyReport:
    """`verify`, for a caller that holds the run's lock."""
    checked = {(check.id, check.digest) for check in run.checks.read().values()}
    wanted = {one.id for one in run.mined_samples(pictures=False) if (one.id, one.digest) not in checked}
    if wanted:
        _check(run, verifier, wanted)
    run.checks.compact()
    tags = [sample.tags for sample in run.all_samples(pictures=False)]
    counts = Counter(tag for some in tags for tag in some)
    return VerifyReport(run.path, len(tags), len(wanted), {tag: counts[tag] for tag in CHECK_TAGS})


def _check(run: Run, verifier: Verifier, ids: set[str]) -> None:
    unsaved: list[Check] = []
    try:
        with progress("Verifying", len(ids)) as advance:
            for sample in (sample for sample in run.mined_samples() if sample.id in ids):
                unsaved.append(verifier.check(sample))
                advance(1)
                if len(unsaved) == SAVE_EVERY:
                    run.checks.append(unsaved)
                    unsaved.clear()
    finally:
        run.checks.append(unsaved)

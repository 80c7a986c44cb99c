"""Which samples of a run go on to an export or to training."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from detecture.miner.support.text import counted
from detecture.schemas import DetectureError, Run, Sample
from detecture.schemas.records import CHECK_TAGS, TAGS


@dataclass(frozen=True)
class Selection:
    run: Run
    ids: frozenset[str]
    left_out: dict[str, int]  # by cause: dropped, pending, or a tag

    def samples(self, pictures: bool = True) -> Iterator[Sample]:
        return (sample for sample in self.run.samples(pictures) if sample.id in self.ids)


def select(
    run: Run, skip_pending: bool = False, exclude_tags: Collection[str] = (), need_descriptions: bool = False
) -> Selection:
    """A run's samples, less those that a reviewer dropped or that have one of the tags.

    Samples that wait for descriptions are an error, unless `skip_pending`. In a run that never had an annotator
    nothing waits, unless the caller says that it will `need_descriptions`.
    """
    excluded = [tag.strip().lower().replace("-", "_") for tags in exclude_tags for tag in tags.split(",")]
    if unknown := [tag for tag in excluded if tag not in TAGS]:
        raise DetectureError(f"There is no tag called {unknown[0]}. The tags are {', '.join(TAGS)}.")
    expects_descriptions = need_descriptions or run.info.annotator != "none"
    ids, left_out = set(), Counter[str]()
    for sample in run.all_samples(pictures=False):
        if sample.dropped:
            left_out["dropped"] += 1
        elif set(excluded) & set(CHECK_TAGS) and sample.regions[0].mixture is None:
            raise DetectureError(f"{run.path} has not been verified, so that tag would filter nothing. Use --verify.")
        elif tag := next((tag for tag in excluded if tag in sample.tags), None):
            left_out[tag] += 1
        elif expects_descriptions and not sample.described:
            left_out["pending"] += 1
        else:
            ids.add(sample.id)
    if left_out["pending"] and not skip_pending:
        raise DetectureError(
            f"{run.path} has {counted(left_out['pending'], 'pending sample')}, with no descriptions yet. "
            f"Run `detecture-miner annotate {run.path}`, or leave them out with --skip-pending."
        )
    return Selection(run, frozenset(ids), dict(left_out))

"""Which samples of some runs go on to an export or to training."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from detecture.miner.support.text import command, counted
from detecture.schemas import DetectureError, Run, Sample
from detecture.schemas.records import CHECK_TAGS, TAGS

# The terms of the corpora whose ids mean the same scene wherever they are mined, and the corpus of each.
_NAMED_CORPORA = {"ade20k": "ade20k", "textured-ade20k": "ade20k", "coco": "coco", "cityscapes": "cityscapes"}


class SceneKey(NamedTuple):
    """Equal for a photo and its variants, in whichever of the selected runs they lie."""

    corpus: int
    part: str  # of the corpus: a user's train/1.jpg and val/1.jpg share a name and no more
    base_id: str


@dataclass(frozen=True)
class Selection:
    run: Run
    ids: frozenset[str]
    left_out: dict[str, int]  # by cause: dropped, pending, a tag, or the score
    corpus: int  # shared by the runs of one corpus, among those that were selected together
    without_pictures: list[Sample] = field(repr=False)  # all of the run's, read once
    chosen: frozenset[str] = frozenset()  # what a reviewer accepted whatever its score, and its variants

    def samples(self, pictures: bool = True) -> Iterator[Sample]:
        return (
            sample for sample in (self.run.samples() if pictures else self.without_pictures) if sample.id in self.ids
        )

    def scene(self, base_id: str) -> SceneKey:
        info = self.run.info
        part = "" if info.terms in _NAMED_CORPORA else f"{info.split} {info.settings.get('images')}"
        return SceneKey(self.corpus, part, base_id)

    def less(self, ids: Collection[str], cause: str) -> Selection:
        """Without some samples, which count as left out."""
        kept = self.ids.difference(ids)
        return replace(self, ids=kept, left_out=dict(Counter(self.left_out) + Counter({cause: len(self.ids - kept)})))


def select_together(
    runs: Sequence[Run],
    skip_pending: bool = False,
    exclude_tags: Collection[str] = (),
    need_descriptions: bool = False,
    min_score: float | None = None,
) -> list[Selection]:
    """Each run's samples, less those that a reviewer dropped, that have one of the tags, or that score too low.

    A photo that was dropped in one run is dropped in all, with its variants. A dropped variant takes only itself.
    Samples that wait for descriptions are an error, unless `skip_pending`. In a run that never had an annotator
    nothing waits, unless the caller says that it will `need_descriptions`.
    """
    excluded = [tag.strip().lower().replace("-", "_") for tags in exclude_tags for tag in tags.split(",")]
    if unknown := [tag for tag in excluded if tag not in TAGS]:
        raise DetectureError(f"There is no tag called {unknown[0]}. The tags are {', '.join(TAGS)}.")
    if min_score is not None and not 0 <= min_score <= 100:
        raise DetectureError(f"--min-score is a score from 0 to 100, not {min_score:g}.")
    contents = [list(run.all_samples(pictures=False)) for run in runs]
    places = zip(runs, _corpora(runs, contents), contents, strict=True)
    blanks = [Selection(run, frozenset(), {}, corpus, samples) for run, corpus, samples in places]
    dropped, accepted = _reviewed(blanks)

    def selection_of(blank: Selection) -> Selection:
        run, ids, chosen, left_out = blank.run, set(), set(), Counter[str]()
        for sample in blank.without_pictures:
            names = {(blank.scene(sample.base_id), id_) for id_ in (sample.id, sample.base_id)}
            if names & accepted or (run.info.augmentation and sample.score < run.info.recipe["accept"]["threshold"]):
                chosen.add(sample.id)
            if names & dropped:
                left_out["dropped"] += 1
            elif min_score and sample.score < min_score and sample.id not in chosen:
                left_out[f"scored under {min_score:g}"] += 1
            elif set(excluded) & set(CHECK_TAGS) and all(region.mixture is None for region in sample.regions):
                raise DetectureError(
                    f"{run.path} has not been verified, so that tag would filter nothing. Use --verify."
                )
            elif tag := next((tag for tag in excluded if tag in sample.tags), None):
                left_out[tag] += 1
            elif (need_descriptions or run.info.annotator != "none") and not sample.described:
                left_out["pending"] += 1
            else:
                ids.add(sample.id)
        if left_out["pending"] and not skip_pending:
            raise DetectureError(
                f"{run.path} has {counted(left_out['pending'], 'pending sample')}, with no descriptions yet. "
                f"Run `{command('annotate', run.path)}`, or leave them out with --skip-pending."
            )
        return replace(blank, ids=frozenset(ids), left_out=dict(left_out), chosen=frozenset(chosen))

    return list(map(selection_of, blanks))


def _reviewed(selections: Sequence[Selection]) -> tuple[set[tuple[SceneKey, str]], set[tuple[SceneKey, str]]]:
    """The scene and id of each sample that was dropped in any of the runs, and of each that was accepted."""
    dropped, accepted = set(), set()
    for selection in selections:
        run, scene, decisions = selection.run, selection.scene, selection.run.decisions.read().values()
        dropped |= {(scene(one.base_id), one.id) for one in selection.without_pictures if one.dropped}
        dropped |= {(scene(one.id), one.id) for one in decisions if one.dropped}  # also if it has left the run
        if keys := {(one.id, one.digest) for one in decisions if one.accepted}:
            mined = run.mined_samples(pictures=False)
            accepted |= {(scene(one.base_id), one.id) for one in mined if (one.id, one.digest) in keys}
    return dropped, accepted


def _corpora(runs: Sequence[Run], contents: Sequence[list[Sample]]) -> list[int]:
    """For each run, the place of a run that stands for its corpus."""
    corpora: dict[int, int] = {}
    signs = list(map(_signs, runs, contents, strict=True))
    for place in sorted(range(len(runs)), key=lambda place: bool(runs[place].info.augmentation)):
        info = runs[place].info
        # Variants have photos of their own. They lead to their run by its path or, once it has moved, by its scores.
        kinds = ("run", "corpus", "content", "score") if info.augmentation else ("corpus", "content")
        alike = (other for kind in kinds for other in corpora if signs[place][kind] & signs[other][kind])
        corpora[place] = corpora.get(next(alike, place), place)
    return [corpora[place] for place in range(len(runs))]


def _signs(run: Run, samples: list[Sample]) -> dict[str, set[object]]:
    """What two runs of one corpus may have in common."""
    info = run.info
    return {
        "run": {info.root if info.augmentation else str(run.path.resolve())},
        "corpus": {_NAMED_CORPORA.get(info.terms) or (info.source, info.root, info.settings.get("dataset"))},
        "content": {(one.base_id, one.digest) for one in samples},
        "score": {(one.base_id, one.score, one.width, one.height) for one in samples},
    }

"""What an export will hold, whatever its format: the samples of each split, their ids, sources and classes."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from detecture.miner.runs.selection import Selection, select_together
from detecture.miner.sources.origins import likely_terms
from detecture.miner.support.progress import progress
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError, Run, Sample

from .classes import JoinedClasses
from .leaks import Policy, without_leaks
from .splits import Splits, divide, notes_on, validation_scenes


class Entry(NamedTuple):
    """A sample as it is exported."""

    sample: Sample  # with the export's own id and classes
    origin: dict[str, str]  # source, source_split, source_id and labelled_by
    regions: list[dict[str, Any]]  # the sample's, each with its source's class too


@dataclass(frozen=True)
class ExportPlan:
    selections: list[Selection]  # one for each run
    sources: list[str]  # for each run, its corpus's name
    splits: Splits
    renamed: dict[tuple[int, str], str]  # by run and id, for a sample whose id an earlier run has in its split
    classes: JoinedClasses
    terms: list[str]  # keys of TERMS
    notes: list[str]

    @property
    def sizes(self) -> dict[str, int]:
        return {split: sum(len(part.ids) for part in parts.values()) for split, parts in self.splits.items()}

    @property
    def left_out(self) -> dict[str, int]:
        return _left_out(self.selections)

    @property
    def used(self) -> list[int]:
        """The places of the runs that give a sample."""
        return [place for place, selection in enumerate(self.selections) if selection.ids]

    @property
    def title(self) -> str:
        sources = sorted({self.selections[place].run.info.source for place in self.used})
        return "TextureADE" if sources == ["ade20k"] else f"texture-{'-'.join(sources)}"

    def entries(self, split: str, pictures: bool = True) -> Iterator[Entry]:
        with progress(f"Exporting {split}", self.sizes[split]) as advance:
            for place, part in self.splits[split].items():
                for sample in part.samples(pictures):
                    yield self._entry(place, sample)
                    advance(1)

    def _entry(self, place: int, sample: Sample) -> Entry:
        info = self.selections[place].run.info
        origin = {"source": self.sources[place], "source_split": info.split, "source_id": sample.id}
        regions = [self.classes.applied_to(region) for region in sample.regions]
        rows = [
            region.model_dump() | {"source_class_id": mined.class_id, "source_class_name": mined.class_name}
            for region, mined in zip(regions, sample.regions, strict=True)
        ]
        exported = sample.replace(id=self.renamed.get((place, sample.id), sample.id), regions=regions)
        return Entry(exported, origin | {"labelled_by": info.labelled_by}, rows)


def open_runs(paths: Sequence[str | Path]) -> list[Run]:
    return [Run(path) for path in {Path(path).resolve(): path for path in paths}.values()]


def plan_export(
    runs: Sequence[Run],
    skip_pending: bool,
    exclude_tags: Collection[str],
    val_share: float | None,
    min_score: float | None,
    duplicates: Policy,
    need_descriptions: bool = False,
    need_classes: bool = False,
) -> ExportPlan:
    if duplicates not in ("error", "drop", "keep"):
        raise DetectureError(f"--duplicates is error, drop or keep, not {duplicates}.")
    if val_share is not None and not 0 <= val_share <= 1:
        raise DetectureError(f"--val-share is a share from 0 to 1, such as 0.2 for a fifth, not {val_share:g}.")
    selections = select_together(runs, skip_pending, exclude_tags, need_descriptions, min_score)
    if val_share is None:
        selections = without_leaks(selections, duplicates)
    validation = None if val_share is None else validation_scenes(selections, val_share, near=duplicates != "keep")
    if need_classes:  # after the split, which is thus the same in every format
        selections = [one.less(_classless(one), "with no class") for one in selections]
    _require_samples(selections)

    splits, sources = divide(selections, validation), _source_names(selections)
    classes = JoinedClasses(selections, sources)
    terms = [key for one in selections if one.ids for key in _terms(one.run)]
    renamed = _renamed(splits)
    notes = notes_on(splits, val_share) + _notes_on_scores(selections, min_score)
    if classes.renumbered:
        notes.append("The classes were joined by name and numbered anew, so another export may give them other ids.")
    if renamed:
        (_, before), after = next(iter(renamed.items()))
        notes.append(f"To keep ids apart, {counted(len(renamed), 'sample')} got another: {before} is now {after}.")
    return ExportPlan(selections, sources, splits, renamed, classes, list(dict.fromkeys(terms)), notes)


def _terms(run: Run) -> list[str]:
    """A run remembers one corpus's terms, and may hold the photos of several."""
    runs = run.source_run(), run  # a few variants could not show that their names are only counted
    return likely_terms([id_ for one in runs if one for id_ in one.scores(["id"])["id"].to_pylist()], run.info.terms)


def _classless(selection: Selection) -> list[str]:
    return [one.id for one in selection.samples(pictures=False) if not any(r.class_name for r in one.regions)]


def _left_out(selections: Sequence[Selection]) -> dict[str, int]:
    return dict(sum((Counter(selection.left_out) for selection in selections), Counter()))


def _require_samples(selections: Sequence[Selection]) -> None:
    if not any(selection.ids for selection in selections):
        runs = ", ".join(str(selection.run.path) for selection in selections)
        causes = ", ".join(f"{count} {cause}" for cause, count in _left_out(selections).items())
        cause = f"every sample is left out ({causes})" if causes else "no image was accepted. Try a lower --threshold"
        raise DetectureError(f"There is nothing to export from {runs}: {cause}.")


def _source_names(selections: Sequence[Selection]) -> list[str]:
    """Two corpora that were mined with `folder` are folder and folder-2: their paths are not for sharing."""
    corpora, names = defaultdict[str, list[int]](list), []
    for selection in selections:
        seen = corpora[source := selection.run.info.source]
        if selection.corpus not in seen:
            seen.append(selection.corpus)
        names.append(f"{source}-{seen.index(selection.corpus) + 1}" if selection.corpus != seen[0] else source)
    return names


def _renamed(splits: Splits) -> dict[tuple[int, str], str]:
    """Two photos may share an id. One photo twice is an error, as its runs may say different things of it."""
    renamed: dict[tuple[int, str], str] = {}
    for split, parts in splits.items():
        taken, holders = {id_ for part in parts.values() for id_ in part.ids}, dict[object, Path]()
        for place, part in parts.items():
            info = part.run.info
            for sample in part.samples(pictures=False):
                photo: list[object] = [(sample.id, sample.digest)]
                if not info.augmentation:  # another recipe gives the same file other regions
                    photo.append((sample.id, part.scene(sample.base_id), info.root))
                if other := next(filter(None, map(holders.get, photo)), None):
                    raise DetectureError(
                        f"{other} and {part.run.path} both put {sample.id} in the split {split}. Export one of them."
                    )
                if sample.id in holders:
                    id_ = sample.id
                    while id_ in taken:
                        id_ += f"_run{place + 1}"
                    taken.add(renamed.setdefault((place, sample.id), id_))
                holders.update(dict.fromkeys([sample.id, *photo], part.run.path))
    return renamed


def _notes_on_scores(selections: Sequence[Selection], min_score: float | None) -> list[str]:
    if not min_score:
        return []
    notes = []
    if kept := sum(sample.score < min_score for one in selections for sample in one.samples(pictures=False)):
        notes.append(f"Kept under --min-score, as accepted in review: {counted(kept, 'sample')}.")
    for run in (selection.run for selection in selections):
        if min_score < (threshold := run.info.recipe["accept"]["threshold"]):
            notes.append(
                f"--min-score adds no samples to {run.path}, whose threshold is {threshold:g}. "
                f"For those, repeat its `mine` with --threshold {min_score:g}."
            )
    return notes

"""What the page knows about a run, as plain data."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from detecture.miner.annotators.base import MAX_CHARACTERS, MAX_WORDS
from detecture.miner.imaging.drawing import PALETTE
from detecture.miner.imaging.legend import hex_colour
from detecture.miner.runs.explanation import terms_of, verdict
from detecture.miner.stages.recipe import Recipe
from detecture.schemas import Decision, Run, Sample
from detecture.schemas.parquet import Row
from detecture.schemas.run import join

from .assets import Assets, picture_stem
from .changes import read_times, run_key

TERMS_IN_A_FILE = 500  # the terms are most of the data, so the page loads them when it shows them


def shown_samples(run: Run) -> dict[str, Sample]:
    """Samples and near misses without their pictures, and without edits: the page can take those back."""
    if run.score_only:
        return {}
    annotations, checks = run.annotations.read(), run.checks.read()
    samples = [join(one, annotations.get(one.id), checks.get(one.id)) for one in run.mined_samples(pictures=False)]
    return {sample.id: sample for sample in (*samples, *run.near_misses(pictures=False))}


def page_data(run: Run, samples: dict[str, Sample], assets: Assets) -> dict[str, Any]:
    recipe, decisions = Recipe.model_validate(run.info.recipe), run.decisions.read()
    images: list[Row] = []
    term_files: list[str] = []
    for rows in _batches(run):
        explained = to_json([_explained(row, recipe) for row in rows])
        term_files.append(assets.add(b"receiveTerms(%d,%b)" % (len(term_files), explained), ".js"))
        for row in rows:
            image = {name: row[name] for name in ("id", "score", "reason", "n_regions")}
            if sample := samples.get(row["id"]):
                image |= _sample(sample, decisions.get(sample.id) if row["accepted"] else None)
            images.append(image)
    return {
        "name": run.path.resolve().name,
        "key": run_key(run),
        "accept": recipe.accept.model_dump(),
        "scoreOnly": run.score_only,
        "expectsDescriptions": run.info.annotator != "none",
        "colours": list(map(hex_colour, PALETTE)),
        "limits": {"words": MAX_WORDS, "characters": MAX_CHARACTERS},
        "folder": assets.folder.name,
        "termFiles": term_files,
        "termsInAFile": TERMS_IN_A_FILE,
        "times": [(id_, label, at) for id_, times in read_times(run).items() for label, at in times.items()],
        "images": images,
    }


def _batches(run: Run) -> Iterator[list[Row]]:
    table = run.scores()
    for start in range(0, len(table), TERMS_IN_A_FILE):
        yield table.slice(start, TERMS_IN_A_FILE).to_pylist()


def _explained(row: Row, recipe: Recipe) -> Row:
    terms = terms_of(row, recipe)
    sums = {name: (row[name], [(*term[:2], round(term.points, 2)) for term in terms[name]]) for name in terms}
    return {"verdict": verdict(row, recipe), "sums": sums}


def _sample(sample: Sample, decision: Decision | None) -> Row:
    edits = decision.edits if decision and decision.digest == sample.digest else []
    edited = {edit.label: [edit.name, edit.appearance, edit.position] for edit in edits}
    regions = [
        _without_none(
            area=round(region.area_fraction, 4),
            className=region.class_name,
            parts=[region.name, region.appearance, region.position] if region.description else None,
            edit=edited.get(region.label),
            annotator=region.annotator,
            distinctness=region.distinctness,
            mixture=region.mixture,
        )
        for region in sample.regions
    ]
    return _without_none(
        digest=sample.digest,
        picture=picture_stem(sample),
        size=[sample.width, sample.height],
        base=sample.base_id if sample.base_id != sample.id else None,
        regions=regions,
        tags=sample.tags or None,
        problem=sample.problem,
        dropped=True if decision and decision.dropped else None,
    )


def _without_none(**fields: Any) -> Row:
    return {name: value for name, value in fields.items() if value is not None}

"""What the page knows about a run, as plain data."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from detecture.miner.imaging.drawing import PALETTE
from detecture.miner.imaging.legend import hex_colour
from detecture.miner.runs.commands import repeating
from detecture.miner.runs.explanation import terms_of, verdict
from detecture.miner.stages.recipe import Recipe
from detecture.miner.support.text import program
from detecture.schemas import Decision, Run, Sample
from detecture.schemas.parquet import Row

from .assets import Assets, as_script, picture_stem
from .changes import run_key
from .history import for_content, parts_of, read_decisions, values_of

TERMS_IN_A_FILE = 500  # the terms are most of the data, so the page loads them when it shows them


def page_data(run: Run, samples: dict[str, Sample], assets: Assets) -> dict[str, Any]:
    recipe, decisions = Recipe.model_validate(run.info.recipe), read_decisions(run)
    withheld = run.withheld_variants()
    images: list[Row] = []
    term_files: list[str] = []
    for rows in _batches(run):
        term_files.append(assets.add(as_script([_explained(row, recipe) for row in rows]), ".js"))
        for row in rows:
            image = {name: row[name] for name in ("id", "score", "reason", "n_regions")}
            if sample := samples.get(row["id"]):
                image |= _sample(sample) | ({"withheld": True} if sample.id in withheld else {})
            if decision := decisions.get(row["id"]):
                image |= _decision(for_content(decision, sample.digest) if sample else decision)
            images.append(image)
    return {
        "name": run.path.resolve().name,
        "key": run_key(run),
        "program": _program(run),
        "repeating": repeating(run.info),
        "accept": recipe.accept.model_dump(),
        "scoreOnly": run.score_only,
        "expectsDescriptions": run.info.annotator != "none",
        "colours": list(map(hex_colour, PALETTE)),
        "folder": assets.folder.name,
        "termFiles": term_files,
        "termsInAFile": TERMS_IN_A_FILE,
        "images": images,
    }


def _program(run: Run) -> str:
    """How the page's commands start. The page may be shared, so it names only an environment beside the runs."""
    path, folder = Path(os.path.abspath(typed := program())), run.path.resolve()
    if os.sep in typed and len(path.parts) > 4 and folder.is_relative_to(path.parents[2]):
        return Path(os.path.relpath(path, folder)).as_posix()
    return "detecture-miner"


def _batches(run: Run) -> Iterator[list[Row]]:
    table = run.scores()
    for start in range(0, len(table), TERMS_IN_A_FILE):
        yield table.slice(start, TERMS_IN_A_FILE).to_pylist()


def _explained(row: Row, recipe: Recipe) -> Row:
    terms = terms_of(row, recipe)
    sums = {name: (row[name], [(*term[:2], round(term.points, 2)) for term in terms[name]]) for name in terms}
    return {"verdict": verdict(row, recipe), "sums": sums}


def _decision(decision: Decision) -> Row:
    times: dict[str, list[int]] = {}  # by subject, in milliseconds
    for step in decision.history:
        times.setdefault(step.subject, []).append(round(1000 * step.at.timestamp()))
    return {"values": values_of(decision), "times": times}


def _sample(sample: Sample) -> Row:
    regions = [
        _without_none(
            area=round(region.area_fraction, 4),
            className=region.class_name,
            parts=parts_of(region),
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
    )


def _without_none(**fields: Any) -> Row:
    return {name: value for name, value in fields.items() if value is not None}

"""Real masks, against an independent implementation and against the authors' published figures."""

import csv

import pytest

from detecture.miner import mine
from detecture.schemas import Run


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(("recipe", "accepted"), [("paper", 179), ("released", 106)])
def test_every_score_and_region_on_ade20k(data, recipe, accepted):
    run = Run(mine("ade20k", root=data / "ade20k", recipe=recipe, annotator="none", workers=1).run)
    rows = {row["id"]: row for row in run.scores().to_pylist()}
    areas = {sample.id: [region.area for region in sample.regions] for sample in run.samples(pictures=False)}
    expected = [row for row in rows_of(data.parent / "expected" / "ade20k-scores.csv") if row["recipe"] == recipe]

    assert (len(expected), len(rows), len(areas)) == (1500, 1500, accepted)
    for want in expected:
        row = rows[want["id"]]
        for column in ("s_a", "s_geom", "score"):
            assert row[column] == pytest.approx(float(want[column]), abs=0.001), want["id"]
        assert (row["n_regions"], row["accepted"]) == (int(want["n_regions"]), want["accepted"] == "1")
        assert areas.get(want["id"], []) == [int(area) for area in want["region_pixels"].replace(";", " ").split()]


def test_the_released_recipe_gives_the_authors_figures(data):
    run = Run(mine("ade20k", root=data / "ade20k-official-size", recipe="released", score_only=True).run)
    [row] = [row for row in run.scores().to_pylist() if row["id"] == "ADE_val_00001996"]
    [want] = [one for one in rows_of(data.parent / "expected" / "published-scores.csv") if one["id"] == row["id"]]
    assert (round(row["s_a"], 3), round(row["s_geom"], 3)) == (float(want["s_a"]), float(want["s_geom"]))

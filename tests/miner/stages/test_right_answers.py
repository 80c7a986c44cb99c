"""Small masks whose scores are worked out here, and real ones against another implementation and the authors."""

import csv

import numpy as np
import pytest

from detecture.miner import mine
from detecture.schemas import Run
from tests.support import GRASS, PERSON, SKY, TREE, write_ade20k

BUILDING = 2


def blocks(*rows):
    """A 100 × 100 mask from (height, left class, right class) for each band."""
    return np.array([(left, right) for height, left, right in rows for _ in range(height)], np.uint8).repeat(50, axis=1)


WITH_A_PERSON = blocks((40, SKY, SKY), (60, GRASS, TREE))
WITH_A_PERSON[70:80, 10:20] = PERSON
CHECKS = blocks((50, SKY, GRASS), (50, GRASS, SKY))
APART = blocks((50, SKY, SKY), (10, BUILDING, BUILDING), (20, 0, 0), (20, GRASS, GRASS))


@pytest.mark.parametrize(
    ("mask", "recipe", "s_a", "s_geom", "score", "areas"),
    [
        # Units of 40, 30, 29 and 1%: s_a = 28·4/120 + 24·(1 − 40/65) + 3·1.6342 bits. Three strong boundaries, 160
        # pixels in all: s_geom = (88 + 12·59/99)·(1 − 0.0115). Bonuses: 20·34/35 + 6 + 3 − 180·0.008.
        (WITH_A_PERSON, "paper", 15.067, 94.057, 86.436, [4000, 3000, 2900]),
        # Four squares: s_a = 28·4/120 + 24·(1 − 25/65) + 3·2 bits, and s_geom = 88 + 12·3/4. Bonuses: 29.
        (CHECKS, "paper", 21.703, 97.0, 91.541, [5000, 5000]),
        # Joined at their corners they are two: s_a = 28·2/120 + 24·(1 − 50/65) + 3, s_geom = 28·2/3 + 17 + 26 + 6.
        (CHECKS, "released", 9.005, 67.667, 71.401, [5000, 5000]),
        # Void is no unit, and the textures do not meet: s_a = 28·3/120 + 24·(1 − 50/65) + 3·1.2988 bits, and
        # s_geom = 28·2/3 + 12·2/7. Bonuses: 20·5/35 + 6 − 4 − 120·0.1.
        (APART, "paper", 10.135, 22.095, 8.141, [5000, 2000]),
    ],
)
def test_worked_scores(tmp_path, mask, recipe, s_a, s_geom, score, areas):
    run = Run(
        mine("ade20k", root=write_ade20k(tmp_path / "c", [mask]), recipe=recipe, threshold=1, annotator="none").run
    )
    [row], [sample] = run.scores().to_pylist(), run.samples()
    assert (row["s_a"], row["s_geom"], row["score"]) == pytest.approx((s_a, s_geom, score), abs=0.001)
    assert [region.area for region in sample.regions] == areas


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

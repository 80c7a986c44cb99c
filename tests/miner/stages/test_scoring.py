"""The geometry on runs, against the same definitions written plainly with SciPy."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import ndimage, stats

from detecture.miner.classes import ClassInfo, ClassTable, Kind
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.stages.recipe import load_recipe
from detecture.schemas.scores import SCORE_TERMS
from tests.support import score_mask

TEXTURES, OBJECT, AMBIGUOUS = (1, 2, 3, 4, 5, 6, 7, 300, 65535), 8, 9
KINDS = dict.fromkeys(TEXTURES, Kind.TEXTURE) | {0: Kind.VOID, OBJECT: Kind.OBJECT, AMBIGUOUS: Kind.AMBIGUOUS}
CLASSES = ClassTable(ClassInfo(id_, f"class {id_}", kind) for id_, kind in KINDS.items())
RECIPES = {name: load_recipe(name) for name in ("paper", "released")}


def plain_components(mask, connectivity):
    """An (H, W) map of components from 1 on, and the class and area of each."""
    components, classes = np.zeros(mask.shape, int), {}
    for id_ in set(mask.ravel().tolist()) - {0}:
        labels, count = ndimage.label(mask == id_, np.ones((3, 3)) if connectivity == 8 else None)
        components[labels > 0] = labels[labels > 0] + len(classes)
        classes |= dict.fromkeys(range(len(classes) + 1, len(classes) + count + 1), id_)
    return components, classes, Counter(components[components > 0].tolist())


def plain_boundaries(components):
    sides = (components[:, 1:], components[:, :-1]), (components[1:], components[:-1])
    pairs = (pair for one, other in sides for pair in zip(one.ravel().tolist(), other.ravel().tolist(), strict=True))
    return Counter(tuple(sorted(pair)) for pair in pairs if pair[0] != pair[1] and 0 not in pair)


def plain_features(mask, recipe):
    components, classes, areas = plain_components(mask, recipe.connectivity)
    units = areas if recipe.structure_units == "components" else Counter(mask[mask > 0].tolist())
    fractions = np.array(list(units.values())) / mask.size
    textured = {one for one in classes if classes[one] in TEXTURES}
    large = {one for one in textured if areas[one] / mask.size >= 0.08}
    shared = plain_boundaries(components)
    summed = textured if recipe.boundary_pairs == "all" else large
    large_areas = [areas[one] for one in large]
    return {
        "n_units": len(units),
        "largest_unit": fractions.max() if units else 0,
        "median_unit": np.median(fractions) if units else 0,
        "tiny_share": np.mean(fractions < 0.001) if units else 0,
        "entropy": stats.entropy(fractions, base=2) if units else 0,
        "large_components": len(large),
        "strong_boundaries": sum(length >= 40 for pair, length in shared.items() if large.issuperset(pair)),
        "boundary_length": sum(n for pair, n in shared.items() if summed.issuperset(pair)) / (2 * sum(mask.shape)),
        "balance": 1 - max(large_areas) / sum(large_areas) if large else 0,
        "texture_fraction": np.isin(mask, TEXTURES).mean(),
        "object_fraction": (mask == OBJECT).mean(),
        "ambiguous_fraction": (mask == AMBIGUOUS).mean(),
    }


def plain_label_map(mask, recipe):
    components, classes, areas = plain_components(mask, recipe.connectivity)
    ranked = sorted(TEXTURES, key=lambda id_: (-np.count_nonzero(mask == id_), id_))
    kept = [id_ for id_ in ranked if (mask == id_).mean() >= 0.01][:5]
    before = sum((label * (mask == id_) for label, id_ in enumerate(kept, 1)), np.zeros(mask.shape, int))
    labels, touching = before.copy(), {one: Counter() for one in classes}
    for pair, length in plain_boundaries(components).items():
        for one, other in (pair, pair[::-1]):
            if classes[other] in kept:
                touching[one][kept.index(classes[other]) + 1] += length
    for one, lengths in touching.items():
        if lengths and classes[one] in set(TEXTURES) - set(kept) and areas[one] / mask.size < 0.01:
            labels[components == one] = min(lengths, key=lambda label: (-lengths[label], label))
    return labels


@st.composite
def masks(draw):
    """Blocks of classes with specks on them, from one pixel up."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    height, width, block = draw(st.integers(1, 90)), draw(st.integers(1, 90)), draw(st.sampled_from([1, 3, 20, 45]))
    ids = draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=12))
    mask = np.kron(random.choice(ids, (height // block + 1, width // block + 1)), np.ones((block, block), int))
    mask = mask[:height, :width]
    specks = random.random(mask.shape) < draw(st.sampled_from([0, 0.003, 0.05]))
    mask[specks] = random.choice(list(KINDS)[:7] if max(ids) < 256 else list(KINDS), specks.sum())
    return mask.astype(np.min_scalar_type(mask.max()))


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
@settings(max_examples=150)
@given(mask=masks())
@example(mask=np.array([[1]], np.uint8))
@example(mask=np.array([[1, 1, 2, 0, 2, 8, 1]], np.uint8))
@example(mask=np.array([[1], [2], [2], [1]], np.uint8))
@example(mask=np.zeros((5, 7), np.uint8))
@example(mask=(np.indices((41, 40)).sum(0) % 2 + 1).astype(np.uint8))
@example(mask=np.array([[300, 65535], [65535, 300]], np.uint16))
@example(mask=np.tile(np.array([1, 2, 3], np.uint8).repeat(9), (50, 1)).T)
def test_features_and_regions_equal_the_plain_ones(recipe, mask):
    scored, plain = score_mask(mask, CLASSES, recipe), plain_features(mask, recipe)
    assert {name: scored.row[name] for name in plain} == pytest.approx(plain)
    assert scored.regions.label_map().tolist() == plain_label_map(mask, recipe).tolist()


def test_a_worked_score():
    mask = np.array([1, 2], np.uint8).repeat(25)[None].repeat(40, axis=0)  # two halves that share 40 pixel edges
    row = score_mask(mask, CLASSES, RECIPES["paper"]).row

    s_a = 100 * (0.28 * 2 / 120 + 0.24 * (1 - 0.5 / 0.65) + 0.12 * 1 / 4)
    s_geom = 100 * (0.28 * 2 / 3 + 0.34 * 1 / 2 + 0.26 * (40 / 180) / 0.35 + 0.12 * 0.5)
    score = 0.2 * s_a + 0.6 * s_geom + 20 + 6 + 3
    assert (row["s_a"], row["s_geom"], row["score"]) == pytest.approx((s_a, s_geom, score))
    assert sum(row[term] for term in SCORE_TERMS) == pytest.approx(score)


def test_a_high_score_with_one_region_is_not_accepted():
    row = score_mask(np.ones((9, 9), np.uint8), CLASSES, load_recipe("paper", threshold=0)).row
    assert (row["accepted"], row["reason"]) == (False, Reason.TOO_FEW_REGIONS)


def test_a_mask_with_too_many_runs_is_refused(monkeypatch):
    monkeypatch.setattr("detecture.miner.stages.components.MAX_RUNS", 4)
    assert score_mask(np.array([[1, 1, 2], [2, 2, 1]], np.uint8), CLASSES, RECIPES["paper"]).row["n_units"] == 4
    with pytest.raises(Unusable, match="5 runs") as refused:
        score_mask(np.array([[1, 2, 1], [2, 2, 1]], np.uint8), CLASSES, RECIPES["paper"])
    assert refused.value.reason == Reason.TOO_LARGE


def test_an_unknown_class_is_named():
    with pytest.raises(Unusable, match="no class has id 77"):
        score_mask(np.array([[1, 77]], np.uint8), CLASSES, RECIPES["paper"])

from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, jaccard_score

from detecture.model.evaluation.intervals import mean_interval
from detecture.model.evaluation.metrics import boundary_f, score


def row(*labels):
    return np.array([labels], np.uint8)


def random_pair(seed):
    random = np.random.default_rng(seed)
    return [random.integers(0, random.integers(2, 6), (4, 5), np.uint8).repeat(3, 0).repeat(3, 1) for _ in range(2)]


def split_at(column, shape=(300, 400)):
    return np.broadcast_to(np.arange(shape[1]) >= column, shape).astype(np.uint8) + 1


@pytest.mark.parametrize(
    ("truth", "predicted", "miou", "piou", "count_error"),
    [
        (row(1, 1, 2, 2), row(2, 2, 1, 1), 1, 1, 0),
        (row(1, 1, 2, 2), row(1, 2, 2, 2), (1 / 2 + 2 / 3) / 2, (1 / 2 + 2 / 3) / 2, 0),
        (row(1, 1, 1, 2), row(1, 1, 1, 1), 3 / 4, 3 / 8, 1),  # a missed region costs mIoU nothing
        (row(1, 1, 1, 1), row(1, 1, 2, 3), 1 / 2, 1 / 6, 2),
        (row(0, 0, 1, 1), row(1, 1, 0, 0), 0, 0, 0),  # 0 is never matched
        (row(0, 0, 1, 1), row(0, 1, 1, 1), 2 / 3, 2 / 3, 0),  # but its pixels count in the union
        (row(1, 1, 2, 2), row(0, 0, 0, 0), 0, 0, 2),
        (row(1, 1, 5, 5), row(9, 9, 3, 3), 1, 1, 0),
    ],
)
def test_worked_examples(truth, predicted, miou, piou, count_error):
    found = score(truth, predicted)
    assert (found.miou, found.piou, found.count_error) == pytest.approx((miou, piou, count_error))


@pytest.mark.parametrize("seed", range(12))
def test_scores_equal_scikit_learns_under_the_best_of_all_assignments(seed):
    truth, predicted = random_pair(seed)
    fewer, more = sorted(
        ([labels.ravel() == label for label in np.unique(labels) if label] for labels in (truth, predicted)), key=len
    )
    iou = np.array([[jaccard_score(one, other) for other in more] for one in fewer])
    best = max(iou[range(len(fewer)), order].sum() for order in permutations(range(len(more)), len(fewer)))
    ari = adjusted_rand_score(truth.ravel(), predicted.ravel())
    assert score(truth, predicted)[:3] == pytest.approx((best / len(fewer), best / len(more), ari))


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [(row(1, 1), row(2, 2)), (row(1), row(1)), (split_at(500, (1000, 1000)), split_at(300, (1000, 1000)))],
)
def test_ari_at_the_extremes(truth, predicted):
    assert score(truth, predicted).ari == pytest.approx(adjusted_rand_score(truth.ravel(), predicted.ravel()))


def test_a_boundary_counts_within_the_tolerance():  # 0.75% of a diagonal of 500, rounded up
    assert [boundary_f(split_at(200), split_at(200 + shift)) for shift in (0, 4, 5)] == [1, 1, 0]
    assert boundary_f(split_at(200), split_at(200) + split_at(300)) == pytest.approx(2 / 3)
    assert [boundary_f(split_at(0), split_at(column)) for column in (0, 200)] == [1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_boundary_f_equals_comparing_every_pair_of_pixels(seed):
    truth, predicted = random_pair(seed)
    edges = [
        np.argwhere(np.diff(one, axis=0, append=one[-1:]) | np.diff(one, axis=1, append=one[:, -1:]))
        for one in (truth, predicted)
    ]
    near = cdist(*edges) <= 1
    assert boundary_f(truth, predicted) == pytest.approx(stats.hmean([near.any(0).mean(), near.any(1).mean()]))


def test_the_interval_agrees_with_scipys():
    values = np.random.default_rng(1).random(200)
    expected = stats.bootstrap((values,), np.mean, method="percentile", n_resamples=2000, rng=0).confidence_interval
    found = mean_interval(values)
    assert found.value == pytest.approx(values.mean())
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.004)


def test_copies_of_one_photo_do_not_narrow_the_interval():
    values = np.random.default_rng(1).random(30)
    copies = mean_interval(values.repeat(9), [f"{number:02d}" for number in np.arange(30).repeat(9)])
    assert dict(copies) == pytest.approx(dict(mean_interval(values)))

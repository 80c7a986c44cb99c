"""Bootstrap intervals. They are seeded, so the same scores give the same interval."""

from collections.abc import Callable, Sequence

import numpy as np

from detecture.schemas.base import Record

RESAMPLES = 2000


class Estimate(Record):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} [{self.low:.3f}, {self.high:.3f}]"


def bootstrap(statistic: Callable[[np.ndarray], float], size: int, resamples: int = RESAMPLES) -> Estimate:
    """The percentile interval of any figure. `statistic` gets the (size,) indices of a resample, with repeats."""
    random = np.random.default_rng(0)
    low, high = np.percentile([statistic(random.integers(size, size=size)) for _ in range(resamples)], [2.5, 97.5])
    return Estimate(value=statistic(np.arange(size)), low=low, high=high)


def mean_interval(values: Sequence[float] | np.ndarray, groups: Sequence[str] | None = None) -> Estimate:
    """The mean. Values of one group, such as the variants of a photo, are not independent and are drawn together."""
    group = np.arange(len(values)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sums, sizes = np.bincount(group, values), np.bincount(group)
    return bootstrap(lambda drawn: float(sums[drawn].sum() / sizes[drawn].sum()), len(sizes))

"""How well `--verify` finds faults that are planted in the held-out half of mined ADE20K."""

from itertools import combinations

import numpy as np
from sklearn.metrics import roc_auc_score

from detecture.miner import mine
from detecture.miner.samples import pixels_of
from detecture.model.verification import MIXED, SIMILAR, FeatureVerifier, distinctness, mixture, touch
from detecture.schemas import Run
from detecture.schemas.scenes import half_of

from .measure import DATA, run_benchmark, scratch

LARGE = 0.08  # of the photo


def compare(tag: str, planted: list[float], real: list[float], limit: float) -> None:
    """Higher values are worse."""
    auc = roc_auc_score([1] * len(planted) + [0] * len(real), planted + real)
    caught, flagged = (np.mean(np.array(values) > limit) for values in (planted, real))
    print(f"{tag}: AUC {auc:.3f}; tags {caught:.0%} of {len(planted)} planted and {flagged:.0%} of {len(real)} real")


def main() -> None:
    verifier, halves, neighbours, unions, singles = FeatureVerifier(), [], [], [], []
    with scratch() as folder:
        samples = Run(mine("ade20k", root=DATA / "ade20k", out=folder, annotator="none").run).samples()
        for photo, labels in (pixels_of(sample) for sample in samples if half_of(sample.id) == "held-out"):
            features, regions = verifier.features(photo), [labels == label for label in range(1, labels.max() + 1)]
            for region in (region for region in regions if region.mean() > LARGE):
                left = np.arange(labels.shape[1]) < np.median(region.nonzero()[1])
                halves.append(-distinctness(features, region & left, region & ~left))
                singles.append(mixture(features, region))
            for one, other in (pair for pair in combinations(regions, 2) if touch(*pair)):
                neighbours.append(-distinctness(features, one, other))
                if (both := one | other).mean() > LARGE and min(one.sum(), other.sum()) > both.sum() / 5:
                    unions.append(mixture(features, both))
    compare("similar_neighbours", halves, neighbours, -SIMILAR)
    compare("mixed_region", unions, singles, MIXED)


if __name__ == "__main__":
    run_benchmark(main)

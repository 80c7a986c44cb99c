"""Whether training helped: a checkpoint beside the untrained method, on the scenes that were set aside."""

from pathlib import Path

import numpy as np

from detecture.miner.samples import pixels_of
from detecture.miner.support.progress import progress
from detecture.model.evaluation.intervals import Estimate, mean_interval
from detecture.model.evaluation.metrics import score
from detecture.model.networks.patches import dino_view
from detecture.model.quick.method import Quick
from detecture.schemas.base import Record
from detecture.schemas.scenes import scene_rank

from .data import TrainingData

MOST_SAMPLES, LONGEST = 100, 1024
METRICS = "piou", "ari"


class Comparison(Record):
    """With the count hidden. Each dictionary has the `METRICS`."""

    samples: int
    trained: dict[str, float]
    untrained: dict[str, float]
    gain: dict[str, Estimate]  # sample by sample


def compared(checkpoint: Path, data: TrainingData, device: str | None) -> Comparison:
    examples = sorted(data.validation, key=lambda example: scene_rank(example.sample.base_id))[:MOST_SAMPLES]
    quick, rows = Quick(checkpoint, device), []
    with progress("Comparing with the untrained method", len(examples)) as advance:
        for example in examples:
            photo, truth = pixels_of(data.whole(example), LONGEST)
            view = dino_view(photo, quick.device)
            scores = (score(truth, method.partition(photo, view=view).labels) for method in (quick, quick.untrained))
            rows.append([[getattr(one, name) for name in METRICS] for one in scores])
            advance(1)
    trained, untrained = (dict(zip(METRICS, table, strict=True)) for table in np.transpose(rows, (1, 2, 0)))
    scenes = [example.sample.base_id for example in examples]
    return Comparison(
        samples=len(examples),
        trained={name: values.mean() for name, values in trained.items()},
        untrained={name: values.mean() for name, values in untrained.items()},
        gain={name: mean_interval(trained[name] - untrained[name], scenes) for name in METRICS},
    )

"""The trained model's two short cuts, beside the released procedure on the same `compact` networks."""

import time
from collections.abc import Callable
from itertools import islice

import torch

from detecture.miner import mine
from detecture.miner.samples import pixels_of
from detecture.model.checkpoints.presets import PRESETS
from detecture.model.grounded.loading import load_network
from detecture.model.grounded.network import Network
from detecture.model.networks.pixels import squash, winners
from detecture.model.training.cache import FeatureCache
from detecture.model.training.data import TrainingData, texts_of
from detecture.model.training.grounded import GroundedObjective
from detecture.model.training.settings import DEFAULTS, Schedule
from detecture.model.training.trainer import Trainer
from detecture.schemas import Sample

from .measure import report, run_benchmark, scratch


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def epoch(network: Network, data: TrainingData, cache: FeatureCache) -> float:
    schedule = Schedule(DEFAULTS["compact"], len(data.train))
    trainer = Trainer(GroundedObjective(network, schedule.settings, cache), data, schedule)
    return seconds(lambda: [trainer.step(step) for step in islice(schedule.steps(), schedule.per_epoch)])


@torch.no_grad()
def after_generation(network: Network, sample: Sample) -> tuple[float, float]:
    """Seconds for the released way, with a second pass over the image and seven lanes, and for ours."""
    photo, language_model, decoder = pixels_of(sample)[0], network.language_model, network.decoder
    square = squash(photo, decoder.side)
    context = language_model.begin(language_model.look(square))

    def finish(released: bool) -> None:
        states = language_model.states(
            language_model.begin(language_model.look(square)) if released else context, texts_of(sample)
        )
        lanes = torch.cat([states, states.new_zeros(6 - len(states), language_model.width)]) if released else states
        winners(decoder.outlined(network.logits(decoder.encode(square), lanes)[: 1 + len(states)], square), photo.shape)

    return min(seconds(lambda: finish(True)) for _ in range(3)), min(seconds(lambda: finish(False)) for _ in range(3))


def main() -> None:
    network = load_network(PRESETS["compact"], torch.device("cpu"))
    with scratch() as folder, TrainingData() as data:
        data.read([mine("demo", limit=6, out=folder / "run").run], 0, 0, False, ())
        plain, _, cached = (epoch(network, data, FeatureCache(folder / str(size), size)) for size in (0, 1e9, 1e9))
        report(f"A stage-1 epoch once cached ({cached:.2f} s), against none", plain / cached, least=3)
        three = next(example for example in data.train if len(example.sample.regions) == 3)
        released, ours = after_generation(network, data.whole(three))
        report(f"After generation, three regions ({ours:.2f} s), against released", released / ours, least=2)


if __name__ == "__main__":
    run_benchmark(main)

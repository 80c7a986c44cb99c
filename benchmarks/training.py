"""The trained model's two short cuts, beside the released procedure on the same `compact` networks."""

import time
from collections.abc import Callable
from itertools import islice

import torch
from accelerate import Accelerator

from detecture.miner import mine
from detecture.miner.samples import pixels_of
from detecture.model.grounded.loading import load_network
from detecture.model.grounded.network import Network
from detecture.model.grounded.presets import PRESETS
from detecture.model.pixels import squash, winners
from detecture.model.training.cache import Cache
from detecture.model.training.data import Data, texts_of
from detecture.model.training.objective import Objective
from detecture.model.training.settings import DEFAULTS, Schedule
from detecture.model.training.trainer import Trainer
from detecture.schemas import Sample

from .measure import report, scratch


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def epoch(network: Network, data: Data, cache: Cache) -> float:
    schedule = Schedule(DEFAULTS["compact"], len(data.train))
    trainer = Trainer(Objective(network, schedule.settings, cache), data, schedule, Accelerator(cpu=True))
    return seconds(lambda: [trainer.step(step) for step in islice(schedule.steps(), schedule.per_epoch)])


@torch.no_grad()
def after_generation(network: Network, sample: Sample) -> tuple[float, float]:
    """Seconds for the released way, with a second pass over the image and seven lanes, and for ours."""
    photo, describer, decoder = pixels_of(sample)[0], network.describer, network.decoder
    square = squash(photo, decoder.side)
    context = describer.begin(describer.look(square))

    def finish(released: bool) -> None:
        states = describer.states(describer.begin(describer.look(square)) if released else context, texts_of(sample))
        lanes = torch.cat([states, states.new_zeros(6 - len(states), describer.width)]) if released else states
        winners(decoder.outlined(network.logits(decoder.encode(square), lanes)[: 1 + len(states)], square), photo.shape)

    return min(seconds(lambda: finish(True)) for _ in range(3)), min(seconds(lambda: finish(False)) for _ in range(3))


def main() -> None:
    network = load_network(PRESETS["compact"], torch.device("cpu"))
    with scratch() as folder, Data() as data:
        data.read([mine("demo", limit=6, out=folder / "run").run], 0, 0, False, ())
        plain, _, cached = (epoch(network, data, Cache(folder / str(size), size)) for size in (0, 1e9, 1e9))
        report(f"A stage-1 epoch once cached ({cached:.2f} s), against none", plain / cached, least=3)
        three = next(example for example in data.train if len(example.sample.regions) == 3)
        released, ours = after_generation(network, data.whole(three))
        report(f"After generation, three regions ({ours:.2f} s), against released", released / ours, least=2)


if __name__ == "__main__":
    main()

import math

import pytest
import torch

from detecture.model.checkpoints.presets import architecture_of
from detecture.model.grounded.loading import load_network
from detecture.model.training.cache import FeatureCache
from detecture.model.training.grounded import GroundedObjective
from detecture.model.training.losses import mask_losses, shifted_zero
from detecture.model.training.settings import DEFAULTS, Schedule
from detecture.schemas import Run


def test_shifted_zero_has_the_papers_weights_and_the_mend_changes_only_the_stop():
    is_seg = torch.tensor([0, 0, 0, 1, 0, 0, 0, 1, 0]).bool()
    released = [0.998, 0.982, 0.865, 1, 0, 0.982, 0.865, 1, 0]
    assert shifted_zero(is_seg, teach_stopping=False).tolist() == pytest.approx(released, abs=5e-4)
    assert shifted_zero(is_seg, True).tolist() == pytest.approx([weight or 1 for weight in released], abs=5e-4)


def test_mask_losses_on_a_worked_example():
    cross_entropy, dice = mask_losses(torch.zeros(2, 2, 2), torch.tensor([[0, 1], [1, 1]]))
    assert cross_entropy == pytest.approx(math.log(2))
    assert dice == pytest.approx(((1 - 2 / 4) + (1 - 4 / 6)) / 2)


def test_the_loss_weights_are_the_papers_and_the_cache_changes_nothing(tiny_models, few_scenes, tmp_path):
    network = load_network(architecture_of("paper", **tiny_models), torch.device("cpu"))
    settings, sample = DEFAULTS["paper"].replace(label_side=64), next(Run(few_scenes).samples())
    plain, cached = (
        GroundedObjective(network, settings, FeatureCache(tmp_path / str(size), size)) for size in (0, 1e8)
    )
    losses = plain(sample, stage=2).losses
    torch.testing.assert_close(losses["loss"], losses["cross_entropy"] + 3 * losses["dice"] + 0.1 * losses["language"])

    expected = plain(sample, stage=1).logits()
    cached(sample, stage=1)
    network.language_model.look = network.language_model.states = network.decoder.encode = None
    assert torch.equal(cached(sample, stage=1).logits(), expected) and not list((tmp_path / "0").iterdir())


def test_the_cache_keeps_to_its_budget(tmp_path):
    cache = FeatureCache(tmp_path, 10_000)
    for key in range(9):
        assert cache.get((key,), lambda key=key: {"x": torch.full((500,), float(key))}, "cpu")["x"][0] == key
    assert 7_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 10_000


def test_the_papers_curriculum():
    schedule = Schedule(DEFAULTS["paper"], samples=16)
    steps = list(schedule.steps())
    assert [step.stage for step in steps] == [1] * 16 + [2] * 44
    assert sorted(steps[0].batch + steps[1].batch) == list(range(16)) and list(schedule.steps(21)) == steps[21:]
    peaks = {group: max(schedule.rate(group, step.number) for step in steps) for group in ("bridge", "lora", "seg")}
    assert peaks == pytest.approx({"bridge": 1e-4, "lora": 1e-6, "seg": 1e-5})
    assert schedule.rate("lora", 16) == 0 and schedule.rate("bridge", 20) == pytest.approx(
        schedule.rate("head", 20) / 10
    )

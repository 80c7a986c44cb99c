import pytest
import torch

from detecture.model.learning.muon import Muon


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 1e-6), (torch.float32, 1e-3)])
def test_it_steps_as_torchs_does_in_the_precision_that_is_fast(shape, dtype, tolerance, monkeypatch):
    monkeypatch.setattr("detecture.model.learning.muon.fast_dtype", lambda device: dtype)
    start, *gradients = torch.randn(4, *shape, generator=torch.Generator().manual_seed(0))
    ours, theirs = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.clone())
    optimisers = Muon([ours], 0.01, 0.05), torch.optim.Muon([theirs], 0.01, 0.05, 0.9, adjust_lr_fn="match_rms_adamw")
    for gradient in gradients:
        ours.grad = theirs.grad = gradient
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).abs().max() < tolerance < (ours - start).abs().mean()

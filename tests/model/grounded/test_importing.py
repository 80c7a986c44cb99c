import os
from pathlib import Path

import numpy as np
import pytest
import torch

from detecture.model import import_checkpoint, load_method
from detecture.schemas import DetectureError
from tests.model.fakes import run_detecture

QWEN = "qwen.base_model.model."


@pytest.fixture
def released():
    """The keys that the authors' file is documented to hold, in the tiny models' shapes."""
    Path("prompt.toml").write_text('system = "Be brief."\nopen_range = "List them."\nexact = "List {k}."')
    shapes = {"dustbin_embed": (96,), f"{QWEN}lm_head.weight": (600, 96)}
    shapes[f"{QWEN}model.language_model.embed_tokens.weight"] = 600, 96
    for module, shape in {
        "bridge.proj.0": (32, 96),
        "bridge.proj.1": (32,),
        "mask_head.query_mlp.0": (32, 32),
        "mask_head.query_mlp.2": (32, 32),
        "mask_head.pixel_head": (32, 32, 1, 1),
    }.items():
        shapes |= {f"{module}.weight": shape, f"{module}.bias": (32,)}
    for stem in (f"{QWEN}model.language_model.layers.{layer}.self_attn.{x}_proj" for layer in "01" for x in "qv"):
        shapes |= {f"{stem}.lora_A.default.weight": (8, 96), f"{stem}.lora_B.default.weight": (96, 8)}
    values = {key: torch.randn(shape).bfloat16() for key, shape in shapes.items()}
    about = {"epoch": 3, "optimizer": {"state": {}}, "val_iou": np.float64(0.7), "phase": 2}
    return about | {"model_trainable": values, "dustbin_embed": values["dustbin_embed"]}


def test_the_released_file_becomes_a_checkpoint_that_predicts(released, tiny_models):
    torch.save(released, "best.pt")
    models = "--vlm", tiny_models["vlm"], "--sam", tiny_models["sam"]
    assert run_detecture("import-checkpoint", "best.pt", "--prompt", "prompt.toml", *models).exit_code == 0
    method, theirs = load_method("checkpoints/released"), released["model_trainable"]
    network = method.network
    assert torch.equal(network.bridge[0].weight, theirs["bridge.proj.0.weight"].float())
    assert torch.equal(network.language_model.seg_output, theirs[f"{QWEN}lm_head.weight"][-1].float())
    assert network.architecture.prompt.instruction(2) == "List 2."
    assert method.find(np.zeros((20, 30, 3), np.uint8), ["sand"]).labels.shape == (20, 30)


def test_an_unexpected_or_missing_key_is_named(released):
    released["model_trainable"]["sam.extra"] = torch.zeros(1)
    torch.save(released, "best.pt")
    with pytest.raises(DetectureError, match=r"should not.*sam\.extra"):
        import_checkpoint("best.pt", "prompt.toml")
    del released["model_trainable"]["sam.extra"], released["model_trainable"]["bridge.proj.1.bias"]
    torch.save(released, "best.pt")
    with pytest.raises(DetectureError, match=r"lacks 1 key.*bridge\.proj\.1\.bias"):
        import_checkpoint("best.pt", "prompt.toml")


def test_no_code_in_the_file_runs(released):
    class Code:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save(released | {"phase": Code()}, "best.pt")
    with pytest.raises(DetectureError, match="could run code"):
        import_checkpoint("best.pt", "prompt.toml")
    assert sorted(os.listdir()) == ["best.pt", "prompt.toml"]

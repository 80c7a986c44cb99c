"""A checkpoint in format version 1. It must always open: never change its configuration, names or shapes."""

import shutil

import torch
from safetensors.torch import save_file
from skimage import data as pictures

from detecture.model import load_method
from tests.support import ROOT

SHAPES = {
    "bridge.0.weight": (256, 576),
    **dict.fromkeys(("bridge.0.bias", "bridge.1.weight", "bridge.1.bias"), (256,)),
    **dict.fromkeys(("dustbin", "seg.input", "seg.output"), (576,)),
    **dict.fromkeys(("head.focus", "head.likeness"), ()),
    "head.what.weight": (1024, 256),
    "head.what.bias": (1024,),
    "head.where.weight": (16, 256),
    "head.where.bias": (16,),
}
LORA = {"q_proj.lora_A": (16, 576), "q_proj.lora_B": (576, 16), "v_proj.lora_A": (16, 576), "v_proj.lora_B": (192, 16)}
SHAPES |= {f"lora.layers.{n}.self_attn.{name}.default.weight": shape for n in range(30) for name, shape in LORA.items()}


def test_a_compact_checkpoint_opens_on_its_real_networks():
    folder = shutil.copytree(ROOT / "tests/fixtures/v1/checkpoint", "checkpoint")
    random = torch.Generator().manual_seed(0)
    values = {name: 0.02 * torch.randn(shape, generator=random) for name, shape in SHAPES.items()}
    save_file(values, f"{folder}/weights.safetensors")
    method = load_method(folder)
    assert method.find(pictures.coffee(), ["wood", "china"]).labels.shape == (400, 600)
    assert method.checkpoint.info.seen().by_id.keys() == {"demo_val_000", "demo_val_001"}
    torch.testing.assert_close(dict(method.network.trained()), values, atol=0, rtol=0)

    network = method.network
    features, states = network.decoder.encode(pictures.coffee()), torch.randn(3, 576, generator=random)
    torch.testing.assert_close(network.logits(features, states[1:]), network.logits(features, states)[[0, 2, 3]])

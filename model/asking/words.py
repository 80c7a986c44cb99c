"""Texts as vectors, and the rivals that they are weighed against. Run as a module, it makes `rivals.npz` anew.

A vector has two halves. SigLIP 2's knows names better, and SigLIP's descriptions.
"""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from detecture.model.networks.loading import SIGLIP, unit
from detecture.model.networks.siglip import patch_tokens, pooled_alone
from detecture.model.networks.texts import embed_texts
from detecture.schemas.files import atomic

SIGLIP2 = "google/siglip2-base-patch16-224"
MODELS = SIGLIP2, SIGLIP
SIDE = 256  # of the square in which SigLIP 2 sees the photo
TEMPLATES = "a photo of {}.", "{} texture"
# Alone, these names mean something else or something narrower to SigLIP, such as the planet or a plant in a pot.
SENSES = {
    "earth": ("the ground", "dirt ground", "gravel ground"),
    "grass": ("grass", "lawn"),
    "plant": ("plants", "shrubs", "bushes"),
    "road": ("road", "asphalt road"),
    "tree": ("trees",),
    "wall": ("wall", "a wall", "interior wall"),
}
WHITENING = 0.2  # how strongly the directions are shrunk along which many rivals vary together
STORED = Path(__file__).with_name("rivals.npz")


class Reference(NamedTuple):
    """What ships with the package, because it takes as long to compute as a hundred photos."""

    rivals: Tensor  # (R, 2, C)
    usual_patch: Tensor  # (2, C): what all patches have in common, which would favour some texts in every photo


def text_vectors(looks: Sequence[str], device: torch.device) -> Tensor:
    """K texts -> (K, 2C), of unit length, on the CPU."""
    senses = [SENSES.get(look, (look,)) for look in looks]
    prompts = [template.format(one) for some in senses for one in some for template in TEMPLATES]
    embedded = _embedded(prompts, device).split([len(some) * len(TEMPLATES) for some in senses])
    return _distinctive(unit(torch.stack([some.sum(0) for some in embedded])))


@cache
def rival_vectors() -> Tensor:
    """(R, 2C), as from `text_vectors`."""
    return _distinctive(reference().rivals)


@cache
def reference() -> Reference:
    with np.load(STORED) as stored:
        return Reference(*(torch.from_numpy(stored[name]).float() for name in Reference._fields))


def rival_prompts() -> list[str]:
    words = tomllib.loads(STORED.with_suffix(".toml").read_text("utf-8"))
    names = [*words["surfaces"], *words["objects"], *(f"a {pattern} texture" for pattern in words["patterns"])]
    return [TEMPLATES[0].format(name) for name in names]


def _embedded(prompts: Sequence[str], device: torch.device) -> Tensor:
    return torch.stack([embed_texts(prompts, device, model).cpu() for model in MODELS], 1)


def _distinctive(embeddings: Tensor) -> Tensor:
    """(K, 2, C) -> (K, 2C), less what all texts have in common, and with less of what many have."""
    centred = (embeddings - reference().rivals.mean(0)).transpose(0, 1)
    return unit(unit(centred @ _whitening()).transpose(0, 1).flatten(1))


@cache
def _whitening() -> Tensor:
    """(2, C, C)."""
    rivals = (reference().rivals - reference().rivals.mean(0)).transpose(0, 1)
    scatter = rivals.mT @ rivals / rivals.square().sum(2).mean(1)[:, None, None]
    return (torch.eye(rivals.shape[2]) + WHITENING * scatter).inverse()


def _usual_patch(device: torch.device) -> Tensor:
    from skimage import color, data

    names = "astronaut brick camera chelsea coffee coins grass gravel immunohistochemistry rocket"
    photos = [one if one.ndim == 3 else color.gray2rgb(one) for one in (getattr(data, x)() for x in names.split())]
    patches = [[pooled_alone(patch_tokens(one, device, SIDE, model), model) for model in MODELS] for one in photos]
    return torch.stack([torch.stack(both) for both in patches]).mean((0, 2, 3))


if __name__ == "__main__":
    cpu = torch.device("cpu")
    made = Reference(_embedded(rival_prompts(), cpu), _usual_patch(cpu))
    with atomic(STORED) as file:
        np.savez_compressed(file, rivals=made.rivals.half().numpy(), usual_patch=made.usual_patch.half().numpy())

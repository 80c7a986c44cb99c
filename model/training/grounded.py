"""One sample's losses under `compact` and `paper`, with whatever is frozen taken from the cache."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

from detecture.miner.imaging.masks import decode_mask, resize_labels
from detecture.miner.imaging.photos import decode_photo
from detecture.model.grounded.network import Network
from detecture.model.networks.pixels import squash
from detecture.schemas import Sample

from .cache import FeatureCache, Tensors
from .data import texts_of
from .losses import DICE_WEIGHT, language_loss, mask_losses, shifted_zero
from .objective import SampleLosses
from .settings import GroundedSettings


class GroundedObjective:
    def __init__(self, network: Network, settings: GroundedSettings, frozen: FeatureCache) -> None:
        self.network, self.settings, self.frozen = network, settings, frozen

    def trained(self) -> dict[str, nn.Parameter]:
        return self.network.trained()

    def __call__(self, sample: Sample, stage: int, dropout: torch.Generator | None = None) -> SampleLosses:
        """Teacher-forced, under the open-range instruction. In stage 1 no language loss could teach anything."""
        network, settings, texts = self.network, self.settings, texts_of(sample)
        language_model, models = network.language_model, network.architecture
        square = cache(lambda: squash(decode_photo(sample.image), network.decoder.side))

        def cached(compute: Callable[[], Tensors], *key: object) -> Tensors:
            return self.frozen.get((*key, sample.digest, models.sam, language_model.vlm.dtype), compute, network.device)

        def sight() -> Tensor:
            return cached(lambda: {"sight": language_model.look(square())}, "sight", models.vlm)["sight"]

        def first_states() -> Tensors:
            return {"states": language_model.states(language_model.begin(sight()), texts)}

        features = cached(lambda: network.decoder.encode(square()), "features", models.dino)
        losses = {}
        if stage == 1:
            states = cached(first_states, "states", models, texts)["states"]
        else:
            mended = not settings.released_weighting
            states, predictions, targets = language_model.read(sight(), texts, causal=mended)
            losses["language"] = language_loss(
                predictions, targets, shifted_zero(targets == language_model.seg_id, mended)
            )
        logits = network.logits(features, states, dropout)
        labels = resize_labels(decode_mask(sample.label_map), (settings.label_side, settings.label_side))
        losses["cross_entropy"], losses["dice"] = mask_losses(logits, torch.tensor(labels, device=logits.device))
        weights = {"cross_entropy": 1, "dice": DICE_WEIGHT, "language": settings.language_weight}
        total = torch.stack([weights[name] * loss for name, loss in losses.items()]).sum()
        return SampleLosses({"loss": total, **losses}, lambda: logits, labels)

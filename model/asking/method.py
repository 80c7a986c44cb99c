"""The method behind `--texture` that needs no checkpoint."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import normalize

from detecture.model.networks.device import pick_device
from detecture.model.networks.edges import fitted, sharpened
from detecture.model.networks.encoders import dino
from detecture.model.networks.pixels import IMAGENET, enlarged, normalised, squash, winners
from detecture.model.networks.siglip import patch_tokens, pooled_alone
from detecture.model.networks.texts import embed_texts
from detecture.model.partition import Partition
from detecture.model.predicting.pictures import scaled

CELLS = 32


class Asking:
    """Gives each pixel to the text that fits it best, or to the dustbin if none fits well."""

    name, revision, most_regions = "asking", "0", 24

    def __init__(self, device: str | None = None) -> None:
        self.device = pick_device(device)

    @torch.inference_mode()
    def find(self, photo: np.ndarray, descriptions: Sequence[str]) -> Partition:
        small, network = scaled(photo, 1, 1024), dino(self.device)
        texts = embed_texts([f"a photo of {text}." for text in ("something", *descriptions)], self.device)
        fits = enlarged((pooled_alone(patch_tokens(small, self.device)) @ texts.T).movedim(2, 0), (CELLS, CELLS))
        (meaning,) = network(normalised([squash(small, CELLS * network.PATCH)], IMAGENET, network), [12])
        meaning = normalize(meaning[0].flatten(0, 1).float())
        fits = (fits.flatten(1) @ (meaning @ meaning.T / 0.1).softmax(0)).cpu()
        shares = (200 * (fits - 0.7 * fits.mean(1, keepdim=True))).softmax(0)
        confidences = (shares.square().sum(1) / shares.sum(1))[1:].tolist()
        scores = sharpened(fitted(shares.view(-1, CELLS, CELLS), small), small)
        return Partition.asked(winners(scores, photo.shape), self.name, descriptions, confidences)

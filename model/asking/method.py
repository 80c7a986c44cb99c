"""The method behind `--texture` that needs no checkpoint."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from detecture.model.networks.device import cores_left_to_torch, pick_device
from detecture.model.networks.edges import fitted, sharpened
from detecture.model.networks.patches import CELLS, dino_view
from detecture.model.networks.pixels import winners
from detecture.model.partition import Partition
from detecture.model.predicting.pictures import scaled

from .choosing import choose, confidences
from .pieces import Pieces, pieces_of
from .places import Request, read_request
from .words import rival_vectors, text_vectors

LONGEST = 1024  # no step sees more of a photo
PIECE_MISPLACED, CELL_MISPLACED = 4.0, 40.0  # what a text's score loses where its position cannot hold

Hints = Callable[[Sequence[str]], Tensor]  # K texts -> (CELLS², K), which is added to their scores


class Asking:
    """Cuts a photo into pieces, and gives each to the text that fits it best, or to the dustbin."""

    name, revision, most_regions = "asking", "3", 24

    def __init__(self, device: str | None = None) -> None:
        self.device = pick_device(device)

    def find(self, photo: np.ndarray, descriptions: Sequence[str]) -> Partition:
        """In an (H, W, 3) uint8 RGB photo. The k-th description has label k."""
        return self.find_each(photo, [descriptions])[0]

    @torch.inference_mode()
    @cores_left_to_torch()
    def find_each(self, photo: np.ndarray, questions: Sequence[Sequence[str]]) -> list[Partition]:
        """`find` for several lists of descriptions, with one look at the photo."""
        small = scaled(photo, 1, LONGEST)
        (pieces, hints), found = self._look(small), []
        for descriptions in questions:
            shares, sure = self._shares(pieces, hints, [read_request(text) for text in descriptions])
            lanes = shares.max(0).indices.unique()  # the others would only cost time, or gain stray pixels
            scores = sharpened(fitted(shares[lanes].view(-1, CELLS, CELLS), small), small)
            labels = lanes.to(torch.uint8).numpy()[winners(scores, photo.shape)]
            found.append(Partition.asked(labels, self.name, descriptions, sure.tolist()))
        return found

    def _look(self, photo: np.ndarray) -> tuple[Pieces, Hints | None]:
        """A trained model has hints to give."""
        return pieces_of(photo, dino_view(photo, self.device)), None

    def _shares(self, pieces: Pieces, hints: Hints | None, requests: list[Request]) -> tuple[Tensor, Tensor]:
        """Each lane's (1 + K, CELLS²) share of each cell, and the (K,) confidences.

        Requests of one look compete as one, and a cell that they win goes to the one whose position suits it best.
        """
        looks = list(dict.fromkeys(request.look for request in requests))
        own = torch.tensor([looks.index(request.look) for request in requests])
        misplaced = torch.stack([request.misplacement(CELLS).flatten() for request in requests])
        least = torch.stack([misplaced[own == look].amin(0) for look in range(len(looks))])
        penalties = pieces.means(PIECE_MISPLACED * least.T - (hints(looks) if hints else 0))
        standings = choose(pieces, text_vectors(looks, self.device), rival_vectors(), penalties)

        shares = (standings.scores.T @ pieces.members - CELL_MISPLACED * pad(least, (0, 0, 1, 0))).softmax(0)
        sure = confidences(pieces.members @ shares[1:].T, standings.leads)
        remoteness = torch.stack([request.remoteness(CELLS).flatten() for request in requests])
        nearest = (own == own[:, None]).logical_not()[..., None] * 2 + remoteness  # (K, K, cells)
        taken = nearest.min(1).indices == torch.arange(len(requests))[:, None]
        return torch.cat([shares[:1], shares[1 + own] * taken]), sure[own]

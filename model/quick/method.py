"""A `quick` checkpoint behind the interface that all methods share."""

import copy
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, normalize

from detecture.model.asking.method import Asking, Hints
from detecture.model.asking.pieces import Pieces, pieces_of
from detecture.model.checkpoints.checkpoint import Checkpoint
from detecture.model.clustering.enlarging import by_falling_area, full_size_labels
from detecture.model.clustering.method import Clustering
from detecture.model.networks.device import cores_left_to_torch
from detecture.model.networks.patches import DinoView, dino_view
from detecture.model.networks.sentences import embed_sentences
from detecture.model.partition import Partition

from .grouping import chances_of, regions
from .head import CellReading, QuickHead
from .memory import cell_features

BY_LIFT, MOST_LIFT = 1.5, 6.0
BY_CERTAINTY = 6.0  # where the head is sure it overrules SigLIP, which may not know the data's words at all


class Quick(Asking):
    """It splits photos like those that it was trained on, and leaves all others to the untrained methods."""

    name = "detecture:quick"

    def __init__(self, checkpoint: str | Path, device: str | None = None) -> None:
        super().__init__(device)
        self.checkpoint, self.untrained = Checkpoint(checkpoint), Clustering(device)
        self.most_regions, self.head = self.untrained.most_regions, QuickHead().to(self.device)
        self.checkpoint.restore(self.head.trained())
        self.revision = self._digest = f"{self.checkpoint.digest()}-{self.untrained.revision}-{Asking.revision}"

    def at(self, detail: float) -> Self:
        other = copy.copy(self)
        other.untrained = self.untrained.at(detail)
        other.revision = f"{self._digest}-detail-{detail:g}"
        return other

    @torch.inference_mode()
    @cores_left_to_torch()
    def partition(self, photo: np.ndarray, k: int | None = None, view: DinoView | None = None) -> Partition:
        """`view` is as for the untrained method."""
        photo = np.ascontiguousarray(photo)
        view = view or dino_view(photo, self.device)
        reading = self._read(view)
        if not reading or (scores := regions(self.head, reading, photo, k, self.untrained.detail)) is None:
            return Partition.of(self.untrained.partition(photo, k, view).labels, self.name)
        return Partition.of(by_falling_area(full_size_labels(scores, photo), dustbin=True), self.name)

    def _look(self, photo: np.ndarray) -> tuple[Pieces, Hints | None]:
        view = dino_view(photo, self.device)
        pieces, reading = pieces_of(photo, view), self._read(view)
        if not reading:
            return pieces, None
        together = pieces.means(pieces.means(chances_of(self.head, reading).cpu()).T)
        pieces = pieces._replace(neighbours=normalize(pieces.neighbours * together**3, p=1))
        return pieces, partial(self._hints, reading) if self.head.memory.counts.any() else None

    def _hints(self, reading: CellReading, texts: Sequence[str]) -> Tensor:
        """(CELLS², K), as far as each text is familiar."""
        vectors = torch.from_numpy(embed_sentences(texts, self.device)).to(self.device)
        familiarity, shares = self.head.memory.nearest_names(vectors)
        others = self.head.name_logits(reading.meaning).logsumexp(1, keepdim=True)
        # The logarithm of how much likelier a text is in this cell than anywhere.
        lift = self.head.fits(reading.meaning, vectors) - others + logsigmoid(-reading.dustbin)[:, None]
        chances = (lift.exp() * shares).clamp(max=1)
        return (familiarity * (BY_LIFT * lift.clamp(-MOST_LIFT, MOST_LIFT) + BY_CERTAINTY * chances**4)).cpu()

    def _read(self, view: DinoView) -> CellReading | None:
        features = cell_features(view)
        return self.head(features.float()) if self.head.memory.is_familiar(features) else None

"""One sample's losses under `quick`. Shapes: N cells, K regions."""

from collections import Counter

import numpy as np
import torch
from accelerate import PartialState
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from detecture.miner.imaging.masks import decode_mask, resize_labels
from detecture.miner.imaging.photos import decode_photo
from detecture.miner.kinds import plain_name
from detecture.miner.support.progress import progress
from detecture.model.asking.places import read_request
from detecture.model.clustering.features import FINE
from detecture.model.clustering.outlines import in_each_cell, masks_of
from detecture.model.networks.device import fast_dtype
from detecture.model.networks.loading import DINO
from detecture.model.networks.patches import CELLS, dino_view
from detecture.model.networks.sentences import embed_sentences
from detecture.model.quick.head import CellReading, QuickHead
from detecture.model.quick.memory import EXAMPLE_CELLS, FEATURES, SAME_NAME, TEXT_WIDTH, cell_features
from detecture.schemas import Region, Sample

from .cache import FeatureCache
from .data import TrainingData
from .objective import SampleLosses

LABEL_SIDE = FINE * CELLS
DRAWN = 256  # cells of a sample, whose pairs and words are scored
DROPOUT = 0.15  # of the features
WORDS_WEIGHT = 0.5
BY_DESCRIPTION = 0.4  # the chance that a region is called by its description, and not by its name


class QuickObjective:
    """Making one adds the training data to the head's memory."""

    def __init__(self, head: QuickHead, data: TrainingData, frozen: FeatureCache) -> None:
        self.head, self.frozen, self.device = head, frozen, head.memory.mean.device
        regions = [region for example in data.train + data.validation for region in example.sample.regions]
        texts = sorted({text for region in regions for text in _texts(region)})
        vectors = torch.from_numpy(embed_sentences(texts, self.device)) if texts else ()
        self.vectors = dict(zip(texts, vectors, strict=True))
        counts = Counter(name for one in data.train for region in one.sample.regions for name in _texts(region)[:1])
        names = torch.stack([self.vectors[name] for name in counts]) if counts else torch.zeros(0, TEXT_WIDTH)
        counted = torch.tensor([*counts.values()], dtype=torch.float32, device=self.device)
        head.memory.take_in(self._example_cells(data), names.to(self.device), counted)

    def trained(self) -> dict[str, nn.Parameter]:
        return self.head.trained()

    def __call__(self, sample: Sample, stage: int, dropout: torch.Generator | None = None) -> SampleLosses:
        random = dropout or torch.Generator().manual_seed(0)
        kept = (torch.rand(FEATURES, generator=dropout) >= DROPOUT).to(self.device) / (1 - DROPOUT) if dropout else 1.0
        reading = self.head(self._features(sample).to(fast_dtype(self.device)), kept)
        labels = resize_labels(decode_mask(sample.label_map), (LABEL_SIDE, LABEL_SIDE))
        shares = in_each_cell(masks_of(torch.tensor(labels), 1 + len(sample.regions))).T  # (N, 1 + K)

        weights = shares[:, 1:] @ (shares[:, 1:].sum(0) + 1) ** -0.5  # small regions count for more than their area
        drawn = torch.multinomial(weights + 1e-9, DRAWN, replacement=True, generator=random)
        shares = shares.to(self.device)
        truth = normalize(shares[drawn, 1:], p=1)
        with torch.autocast(self.device.type, enabled=False):
            losses = {
                "pairs": binary_cross_entropy_with_logits(self.head.affinities(reading.kin[drawn]), truth @ truth.T),
                "dustbin": binary_cross_entropy_with_logits(reading.dustbin, shares[:, 0]),
                "words": self._words_loss(sample.regions, reading.meaning[drawn].float(), truth, random),
            }
        total = losses["pairs"] + losses["dustbin"] + WORDS_WEIGHT * losses["words"]
        return SampleLosses({"loss": total, **losses}, lambda: _given_regions(reading, shares), labels)

    def _words_loss(self, regions: list[Region], meaning: Tensor, truth: Tensor, random: torch.Generator) -> Tensor:
        """Each cell must choose its region's text over those of the others, and over all other names of the data."""
        if not all(texts := list(map(_texts, regions))):
            return meaning.new_zeros(())
        described = (torch.rand(len(texts), generator=random) < BY_DESCRIPTION).tolist()
        names = torch.stack([self.vectors[own[0]] for own in texts]).to(self.device)
        said = torch.stack([self.vectors[own[-long]] for own, long in zip(texts, described, strict=True)])
        known, shares = self.head.memory.known_names()
        same = names @ known.T > SAME_NAME  # (K, known names)
        own_shares = (same.float() @ shares).clamp(min=float(shares.min()) if len(shares) else 1)
        own = self.head.fits(meaning, said.to(self.device)) + own_shares.log()
        logits = torch.cat([own, self.head.name_logits(meaning)[:, ~same.any(0)]], 1)
        return -(logits.log_softmax(1)[:, : len(regions)] * truth).sum(1).mean()

    def _features(self, sample: Sample) -> Tensor:
        def compute() -> dict[str, Tensor]:
            return {"features": cell_features(dino_view(decode_photo(sample.image), self.device))}

        return self.frozen.get((DINO, sample.digest, fast_dtype(self.device)), compute, self.device)["features"]

    def _example_cells(self, data: TrainingData) -> Tensor:
        """(EXAMPLE_CELLS or more, FEATURES), in random order.

        Variants are left out where there are other samples. Plain textures would be familiar through them, and the
        untrained method splits those better.
        """
        examples = [one for one in data.train if one.sample.id == one.sample.base_id] or data.train
        random, cells, state = np.random.default_rng(0), {}, PartialState()
        chosen = random.permutation(len(examples))[: EXAMPLE_CELLS // 2]
        places = random.integers(CELLS**2, size=(len(chosen), -(-EXAMPLE_CELLS // len(chosen))))
        with progress("Looking at scenes", len(chosen)) as advance:
            # Each process starts elsewhere, and then finds the others' work in the cache.
            for row in np.roll(range(len(chosen)), -len(chosen) * state.process_index // state.num_processes).tolist():
                cells[row] = self._features(data.whole(examples[chosen[row]]))[places[row]].float()
                advance(1)
        return torch.cat([cells[row] for row in sorted(cells)])[random.permutation(places.size)]


def _texts(region: Region) -> list[str]:
    """Its name and then its description, as far as it has them. A position is not learnt, since it can be measured."""
    name = plain_name(region.class_name) if region.class_name else region.name
    look = f"{region.name}, {region.appearance}" if region.appearance else region.description
    return [read_request(text).look for text in (name, look) if text]


def _given_regions(reading: CellReading, shares: Tensor) -> Tensor:
    """(1 + K, CELLS, CELLS) logits, with each region's true mean as its query."""
    lanes = (10 * normalize(shares[:, 1:].T @ reading.kin) @ reading.kin.T).log_softmax(0)
    return torch.cat([reading.dustbin[None], lanes]).view(-1, CELLS, CELLS)

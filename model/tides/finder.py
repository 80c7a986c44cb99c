"""All five stages, for one photo. It is encoded once and each point is decoded once, however many classes there are."""

import tomllib
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from detecture.model.networks.device import pick_device
from detecture.model.networks.pixels import winners
from detecture.schemas import DetectureError

from .alignment import Alignment, align_texts
from .encoders import DualEncoder, load_encoder
from .identification import histograms, io_scores, suppressed
from .proposals import Proposals, filtered, foreground_ious, foregrounds, points_in, spanned
from .segmenters import load_segmenter
from .settings import Ranking, Settings

WORDS = tomllib.loads(Path(__file__).with_name("rivals.toml").read_text("utf-8"))
MOST_CLASSES, MOST_INSTANCES = 2000, 100  # the second is for one photo, and is all that COCO's evaluator counts
SYNONYM = 0.94  # the cosine from which a rival is taken for another word for a class


class Instance(NamedTuple):
    name: str
    score: float
    logits: Tensor  # (h, w), over the whole photo

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """(H, W) bool, stored column by column as COCO's encoding reads it."""
        return winners(torch.stack([torch.zeros_like(self.logits), self.logits]).mT, shape[1::-1]).view(bool).T


class InstanceFinder:
    """Its networks are loaded at the first photo."""

    def __init__(
        self, classes: str | Iterable[str], settings: Settings | None = None, device: str | None = None
    ) -> None:
        names = (" ".join(name.split()) for name in (classes.split(",") if isinstance(classes, str) else classes))
        self.classes = list({name.casefold(): name for name in names if name}.values())
        if not 1 <= len(self.classes) <= MOST_CLASSES:
            raise DetectureError(f'Name from 1 to {MOST_CLASSES:,} classes, as in --classes "cat,dog".')
        self.settings, self.device = settings or Settings(), pick_device(device)

    def find(self, photo: np.ndarray) -> list[Instance]:
        """The instances in an (H, W, 3) uint8 RGB photo, the best first."""
        return self.find_both(photo)[self.settings.ranking]

    @torch.inference_mode()
    def find_both(self, photo: np.ndarray) -> dict[Ranking, list[Instance]]:
        settings, count = self.settings, len(self.classes)
        alignment = align_texts(photo, self._encoder, *self._texts, settings)
        present = np.flatnonzero((alignment.windows[:, :count] > alignment.windows[:, count, None]).any(0))
        regions = foregrounds(alignment.patches[present], alignment.patches[count], settings)
        found: dict[Ranking, list[Instance]] = {ranking: [] for ranking in get_args(Ranking)}
        if regions.any():
            segmenter = load_segmenter(settings.segmenter, self.device, settings.sam2_side)
            masks = segmenter.segment(photo, points_in(np.any(regions, axis=0), settings.most_points))
            for ranking, instance in self._chosen(
                filtered(*masks, regions.shape[1:], settings), alignment, present, regions
            ):
                found[ranking].append(instance)
        return {name: sorted(some, key=lambda one: -one.score)[:MOST_INSTANCES] for name, some in found.items()}

    def _chosen(
        self, masks: Proposals, alignment: Alignment, present: np.ndarray, regions: np.ndarray
    ) -> Iterator[tuple[Ranking, Instance]]:
        settings, shares = self.settings, masks.cover / masks.cover.sum(1, keepdims=True)
        patches = alignment.patches.reshape(len(alignment.patches), -1).T
        fits = shares @ patches - patches.mean(0) / 2  # (M, T). Every patch takes after its scene, so that counts less
        confidences = softmax(2 * settings.sharpness * fits, axis=1) if settings.rivals else np.ones_like(fits)
        for class_, region, scores in zip(present, regions, spanned(alignment.patches[present]), strict=True):
            inside = masks.cover * region.ravel()
            matching = (foreground_ious(masks.cover, region) >= settings.foreground_iou_threshold) & inside.any(1)
            if not matching.any():
                continue
            io = np.zeros(len(matching))
            io[matching] = io_scores(histograms(inside[matching], scores.ravel(), settings.bin_size), settings)
            meant = shares @ scores.ravel() >= settings.semantic_threshold
            rankings: dict[Ranking, np.ndarray] = {"raw": masks.quality.clip(0, 1) ** 2 * matching, "io": io}
            for ranking, score in rankings.items():
                kept = suppressed(score * confidences[:, class_], masks.overlaps, settings.nms_threshold) * meant
                for mask in np.flatnonzero(kept > settings.least_score):
                    yield ranking, Instance(self.classes[class_], round(float(kept[mask]), 4), masks.logits[mask])

    @cached_property
    def _encoder(self) -> DualEncoder:
        return load_encoder(self.settings.encoder, self.device)

    @cached_property
    def _texts(self) -> tuple[Tensor, list[int]]:
        """Embeddings of the classes' words, the background and the rivals, and the row at which each one starts."""

        def embedded(names: Iterable[str]) -> Tensor:
            return self._encoder.embed([self.settings.template.replace("{}", name) for name in names])

        aliases = WORDS["aliases"] if self.settings.rivals else {}
        groups = [[name, *aliases.get(name, ())] for name in (*map(str.lower, self.classes), "background")]
        texts = own = embedded(chain(*groups))
        if self.settings.rivals:
            rivals = embedded(WORDS["surfaces"] + WORDS["objects"])
            texts = torch.cat([own, rivals[(rivals @ own[:-1].T).amax(1) < SYNONYM]])
        return texts, [0, *accumulate(map(len, groups[:-1])), *range(len(own), len(texts))]

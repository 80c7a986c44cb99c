"""All five stages, for one photo. It is encoded once and each point is decoded once, however many classes there are."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from detecture.model.networks.device import pick_device
from detecture.model.networks.pixels import FINEST, winners
from detecture.model.predicting.pictures import scaled
from detecture.schemas import DetectureError

from .alignment import align_texts
from .encoders import DualEncoder, load_encoder
from .identification import histograms, io_scores, suppressed, wholes
from .proposals import Proposals, filtered, foreground_ious, foregrounds, point_weights, points_in, spanned
from .segmenters import load_segmenter
from .settings import Ranking, Settings
from .texts import Texts, texts_for

MOST_CLASSES, MOST_INSTANCES = 2000, 100  # the second is for one photo, and is all that COCO's evaluator counts
OWN_SCENE = 0.35  # every patch takes after its scene, so this much of the photo's mean score is taken away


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
        settings, texts, photo = self.settings, self._texts, scaled(photo, 1, FINEST)
        patches, windows = align_texts(photo, self._encoder, texts.embeddings, texts.starts, settings)
        background = len(self.classes)
        present = [k for k, own in enumerate(texts.members) if (windows[:, own].max(1) > windows[:, background]).any()]
        found: dict[Ranking, list[Instance]] = {ranking: [] for ranking in get_args(Ranking)}
        if not present:
            return found
        members = texts.members[present]
        scores = np.stack([patches[own].max(0) for own in members])
        regions = foregrounds(scores, patches[background], settings)
        logits = settings.sharpness * (patches - OWN_SCENE * patches.mean((1, 2), keepdims=True))
        weights = point_weights(np.tensordot(members, softmax(logits, 0), 1) * regions)
        if weights.any():
            segmenter = load_segmenter(settings.segmenter, self.device, settings.sam2_side)
            decoded = segmenter.segment(photo, points_in(weights, settings.most_points))
            masks = filtered(*decoded, weights.shape, settings)
            by_class = zip(present, _confidences(masks, logits, members), regions, spanned(scores), strict=True)
            for class_, *evidence in by_class:
                for ranking, kept in self._scored(masks, *evidence):
                    for mask in np.flatnonzero(kept > settings.least_score):
                        score = round(float(kept[mask]), 4)
                        found[ranking].append(Instance(self.classes[class_], score, masks.logits[mask]))
        return {name: sorted(some, key=lambda one: -one.score)[:MOST_INSTANCES] for name, some in found.items()}

    def _scored(
        self, masks: Proposals, confidences: np.ndarray, region: np.ndarray, scores: np.ndarray
    ) -> Iterator[tuple[Ranking, np.ndarray]]:
        """Each ranking's (M,) scores for one class, from its (h, w) foreground and its (h, w) scores from 0 to 1."""
        settings, inside = self.settings, masks.cover * region.ravel()
        matching = (foreground_ious(masks.cover, region) >= settings.foreground_iou_threshold) & inside.any(1)
        matching &= masks.cover @ scores.ravel() >= settings.semantic_threshold * masks.cover.sum(1)
        matching &= confidences > settings.least_score / 2  # the rest could only blur the histograms' clusters
        if not matching.any():
            return
        io = np.zeros(len(matching))
        io[matching] = io_scores(histograms(inside[matching], scores.ravel(), settings.bin_size), settings)
        rankings: dict[Ranking, np.ndarray] = {"raw": masks.trust * matching, "io": io}
        for ranking, score in rankings.items():
            if settings.parts:
                yield ranking, suppressed(score * confidences, masks.overlaps, settings.nms_threshold)
            else:
                yield ranking, wholes(score * confidences, masks, settings.nms_threshold)

    @cached_property
    def _encoder(self) -> DualEncoder:
        return load_encoder(self.settings.encoder, self.device)

    @cached_property
    def _texts(self) -> Texts:
        return texts_for(self.classes, self._encoder, self.settings)


def _confidences(masks: Proposals, logits: np.ndarray, members: np.ndarray) -> np.ndarray:
    """(K, M) from 0 to 1, for (T, h, w) logits. A class counts less again where something else is likelier."""
    chances = softmax(logits.reshape(len(logits), -1) @ masks.cover.T / masks.cover.sum(1), 0)
    own = members @ chances
    return own / np.sqrt(np.maximum(own, chances.max(0)))

"""`learn` on the steel and aerial examples, with whole masks and with strokes, beside a random forest as in ilastik."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

from detecture.miner.classes import Kind
from detecture.miner.imaging.masks import decode_mask, resize_labels
from detecture.miner.imaging.photos import decode_photo, encode_png
from detecture.miner.sources.folder.source import open_corpus
from detecture.model.predicting.pictures import scaled

from .measure import DATA, MODEL, report, run_benchmark, scratch, timed

TARGETS = {"steel": 0.78, "aerial": 0.63}
PAINTED, BRUSH, STROKE = 0.02, 3, 60  # the share of each picture; a stroke's width and length in pixels
FOREST_SIDE, FOREST_PIXELS = 900, 15_000  # it sees pictures of at most this size, and so many pixels of each
IDS = 8  # above every class id


def pictures(domain: str, part: str) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each id, photo and mask, with 0 for void."""
    corpus = open_corpus(DATA / domain / part, classes=DATA / domain / "classes.csv")
    for item in corpus.items:
        assert item.photo and item.mask
        ids = item.mask.read()
        yield (
            item.id,
            decode_photo(item.photo.read()),
            (ids * (corpus.classes.kinds[ids] != Kind.VOID)).astype(np.uint8),
        )


def strokes_on(mask: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Straight strokes from random places, which paint only their own class. It gets paint by the root of its area."""
    strokes, roots = np.zeros_like(mask), np.sqrt(np.bincount(mask.ravel()))
    for id_ in np.flatnonzero(roots[1:]) + 1:
        inside, paint = mask == id_, int(PAINTED * mask.size * roots[id_] / roots[1:].sum())
        for start in random.permutation(np.argwhere(inside))[:paint]:
            angle, brush = random.uniform(0, np.pi), np.zeros_like(mask)
            reach = STROKE / 2 * np.array([np.cos(angle), np.sin(angle)])
            cv2.line(brush, *((start[::-1] + way).astype(int).tolist() for way in (-reach, reach)), (1,), BRUSH - 1)
            new = np.flatnonzero(brush.view(bool) & inside & (strokes == 0))[:paint]
            strokes.flat[new] = id_
            if not (paint := paint - len(new)):
                break
    return strokes


def shares_of(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """(IDS, IDS): the share of a picture's labelled pixels with each true and found class."""
    counts = np.bincount((truth * IDS + found)[truth > 0], minlength=IDS**2)
    return counts.reshape(IDS, IDS) / counts.sum()


def class_miou(title: str, shares: list[np.ndarray], areas: list[int]) -> float:
    """Over all labelled pixels. It also prints each class's IoU, and the mean where each picture weighs the same."""

    def ious(table: np.ndarray) -> np.ndarray:
        present = table.sum(1) > 0
        return table.diagonal()[present] / (table.sum(0) + table.sum(1) - table.diagonal())[present]

    pooled, equal = ious(np.average(shares, 0, areas)), ious(np.mean(shares, 0))
    print(f"{title}: class mIoU {pooled.mean():.3f} {pooled.round(2)}; with equal pictures {equal.mean():.3f}")
    return float(pooled.mean())


def ours(domain: str, labels: str, folder: Path) -> float:
    options: list[object] = ["--classes", DATA / domain / "classes.csv", "--out", folder / "checkpoint"]
    if labels == "strokes":
        random = np.random.default_rng(0)
        (folder / "strokes").mkdir(parents=True, exist_ok=True)
        for id_, _, mask in pictures(domain, "examples"):
            (folder / "strokes" / f"{id_}.png").write_bytes(encode_png(strokes_on(mask, random)))
        options += ["--masks", folder / "strokes"]
    learning = timed(MODEL, "learn", DATA / domain / "examples", *options, "--json")
    photos, maps = DATA / domain / "test" / "images", folder / "maps"
    predicting = timed(MODEL, "predict", photos, "--checkpoint", folder / "checkpoint", "--out", maps)
    shares, areas, pixels = [], [], 0
    for id_, _, truth in pictures(domain, "test"):
        shares.append(shares_of(truth, decode_mask((maps / f"{id_}.png").read_bytes())))
        areas.append(int(np.count_nonzero(truth)))
        pixels += truth.size
    score = class_miou(f"{domain}, learn from {labels}", shares, areas)
    print(f"  its own figure, on the examples that it set aside: {json.loads(learning.output)['mean_iou']:.3f}")
    report(f"  {domain}, {labels}: learning", learning.seconds, "s", most=180)
    report(f"  {domain}, {labels}: predicting, start-up included", predicting.seconds / pixels * 1e6, "s/MP", most=3)
    report(f"  {domain}, {labels}: peak memory", max(learning.megabytes, predicting.megabytes), "MB", most=3000)
    return score


def forest(domain: str) -> None:
    """ilastik's recipe, from whole masks. Its score is estimated from a sample of each test picture's pixels."""
    random = np.random.default_rng(0)

    def samples(part: str) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
        for _, photo, mask in pictures(domain, part):
            photo = scaled(photo[..., :1] if (photo == photo[..., :1]).all() else photo, 1, FOREST_SIDE)
            labels = resize_labels(mask, photo.shape).ravel()
            features = multiscale_basic_features(np.atleast_3d(photo), sigma_min=0.5, sigma_max=16, channel_axis=-1)
            drawn = random.choice(np.flatnonzero(labels), FOREST_PIXELS)
            yield features.reshape(labels.size, -1)[drawn], labels[drawn], int(np.count_nonzero(mask))

    features, labels, _ = zip(*samples("examples"), strict=True)
    trees = RandomForestClassifier(50, max_depth=14, max_samples=0.25, n_jobs=-1, random_state=0)
    trees.fit(np.concatenate(features), np.concatenate(labels))
    scored = [(shares_of(truth, trees.predict(pixels)), area) for pixels, truth, area in samples("test")]
    class_miou(f"{domain}, the forest", [shares for shares, _ in scored], [area for _, area in scored])


def main() -> None:
    parser, parts = argparse.ArgumentParser(description=__doc__), ["masks", "strokes", "forest"]
    parser.add_argument("--domains", nargs="+", choices=list(TARGETS), default=list(TARGETS))
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--keep", type=Path, help="a new folder for the checkpoints and label maps")
    options = parser.parse_args()
    with scratch() as folder:
        for domain in options.domains:
            home = (options.keep or folder).resolve() / domain
            scores = {labels: ours(domain, labels, home / labels) for labels in parts[:2] if labels in options.parts}
            if "masks" in scores:
                report(f"{domain}: class mIoU", scores["masks"], "", least=TARGETS[domain])
            if len(scores) == 2:
                report(f"{domain}: loss with strokes", scores["masks"] - scores["strokes"], "", most=0.08)
            if "forest" in options.parts:
                forest(domain)


if __name__ == "__main__":
    run_benchmark(main)

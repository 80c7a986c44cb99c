"""`train --preset quick` on ADE20K: what it gains, what it costs, and which scenes are worth training on."""

import argparse
import statistics
import time
from collections.abc import Collection
from pathlib import Path

import numpy as np

from detecture.miner import augment, mine
from detecture.model import evaluate, load_method, segment, train
from detecture.schemas import Run
from detecture.schemas.scenes import Half, half_of

from .measure import DATA, report, run_benchmark, scratch

ADE20K = DATA / "ade20k"
THRESHOLDS = 65, 35, 10, 0


class Scenes:
    """The test scenes are one half of those that the recipe `paper` accepts. Any other may be trained on."""

    def __init__(self, folder: Path, half: Half) -> None:
        self.folder, self.half = folder, half
        self.accepted = mine("ade20k", root=ADE20K, out=folder / "accepted", recipe="paper", annotator="none").run
        unseen = {one.id for one in Run(self.accepted).samples(False) if half_of(one.id) in (half, "held-out")}
        rows = Run(self.accepted).scores(["id", "score", "n_regions"]).to_pylist()
        self.scores = {row["id"]: row["score"] for row in rows if row["n_regions"] > 1 and row["id"] not in unseen}

    def from_score(self, threshold: float) -> list[str]:
        return [id_ for id_, score in self.scores.items() if score >= threshold]

    def run(self, name: str, ids: Collection[str]) -> Path:
        root = self.folder / "corpora" / name
        for part, suffix in (("images/validation", ".jpg"), ("annotations/validation", ".png")):
            (root / part).mkdir(parents=True)
            for id_ in ids:
                (root / part / (id_ + suffix)).symlink_to(ADE20K / part / (id_ + suffix))
        return mine("ade20k", root=root, out=self.folder / name, recipe="paper", threshold=0, annotator="measured").run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("model", "scenes"), help="one of the two parts")
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    arguments = parser.parse_args()
    with scratch() as folder:
        scenes = Scenes(folder, arguments.half)
        if arguments.only != "scenes":
            one_model(scenes)
        if arguments.only != "model":
            choices_of_scenes(scenes)


def one_model(scenes: Scenes) -> None:
    folder, started = scenes.folder, time.perf_counter()
    trained = train(scenes.run("all", scenes.scores), out=folder / "quick")
    report(f"Mining and training on {len(scenes.scores):,} scenes", time.perf_counter() - started, "s", most=600)
    quick = load_method(trained.checkpoint)
    for name, data, mode in (
        ("ADE20K", scenes.accepted, None),
        ("ADE20K by name", scenes.accepted, "named"),
        ("RWTD", DATA / "rwtd", None),
        ("Outex", DATA / "outex", None),
    ):
        found = evaluate(data, method=quick, mode=mode, half=scenes.half, baseline="untrained", out=folder / name)
        for metric in found.scores.keys() & {"piou", "ari", "miou", "name_iou"}:
            print(f"{name}, {metric}: {found.scores[metric]} against {found.baseline[metric]}: {found.gain[metric]}")
        lead = found.gain["name_iou" if mode else "piou"]
        if name.startswith("ADE20K"):
            report(f"{name}: the low end of the gain's interval", lead.low, "", least=0.001)
        else:
            report(f"{name}: the gain in pIoU", lead.value, "", least=-0.03)
        if name == "ADE20K":
            report("ADE20K: pIoU", found.scores["piou"].value, "", least=0.68)
            report("ADE20K: ARI", found.scores["ari"].value, "", least=0.76)

    seconds: dict[str, list[float]] = {"quick": [], "untrained": []}
    for id_ in scenes.from_score(THRESHOLDS[1])[:12]:
        for times, method in zip(seconds.values(), (quick, load_method()), strict=True):
            started = time.perf_counter()
            segment(ADE20K / "images/validation" / f"{id_}.jpg", method=method)
            times.append(time.perf_counter() - started)
    ours, untrained = map(statistics.median, seconds.values())
    report(f"A described photo ({ours:.2f} s), against the untrained method", ours / untrained, most=1)


def choices_of_scenes(scenes: Scenes) -> None:
    shuffled = np.random.default_rng(0).permutation(list(scenes.scores)).tolist()
    count = len(scenes.from_score(THRESHOLDS[0]))
    choices = {"random": shuffled[:count], "lowest": sorted(shuffled, key=scenes.scores.__getitem__)[:count]}
    choices |= {f"from {threshold}": scenes.from_score(threshold) for threshold in THRESHOLDS}
    runs = {name: [scenes.run(name, ids)] for name, ids in choices.items()}
    plain = runs[f"from {THRESHOLDS[1]}"][0]
    variants = augment(plain, DATA / "dtd", strengths=[0.75], out=scenes.folder / "variants").run
    runs[f"{plain.name}, augmented"] = [plain, variants]
    for name, folders in runs.items():
        trained = train(*folders, validation=0, cache=scenes.folder / "cache", out=scenes.folder / "trained" / name)
        method, out = load_method(trained.checkpoint), scenes.folder / "scored" / name
        scores = evaluate(scenes.accepted, method=method, half=scenes.half, out=out).scores
        print(f"{name}: {trained.train_samples} samples, pIoU {scores['piou']}, ARI {scores['ari']}", flush=True)


if __name__ == "__main__":
    run_benchmark(main)

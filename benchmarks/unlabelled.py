"""How often `mine photos` decides as the true masks do, on the held-out half of ADE20K."""

import argparse
import random

import numpy as np
from sklearn.metrics import roc_auc_score

from detecture.miner import mine
from detecture.model.evaluation.intervals import bootstrap
from detecture.model.labelling import PhotoLabeller
from detecture.schemas import Run
from detecture.schemas.scenes import half_of

from .measure import DATA, run_benchmark, scratch


def compare(title: str, found: list[dict], truth: dict[str, bool], base_rate: float) -> None:
    """The sample is half accepted photos, so the rejected ones are weighted back to their real share."""
    scores, accepted = (np.array([row[column] for row in found]) for column in ("score", "accepted"))
    right = np.array([truth[row["id"]] for row in found])
    weights = np.where(right, base_rate, 1 - base_rate)
    figures = {
        "precision": lambda drawn: (weights * accepted * right)[drawn].sum() / (weights * accepted)[drawn].sum(),
        "recall": lambda drawn: (accepted * right)[drawn].sum() / right[drawn].sum(),
        "AUC": lambda drawn: roc_auc_score(right[drawn], scores[drawn]),
    }
    print(title, *(f"{name} {bootstrap(figure, len(found), 500)}" for name, figure in figures.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=70, help="accepted photos, and as many rejected ones")
    parser.add_argument("--instances", type=int, default=0, help="the same, for --objects instances, which is slow")
    options = parser.parse_args()
    with scratch() as folder:
        true = mine("ade20k", root=DATA / "ade20k", out=folder / "true", recipe="paper", score_only=True)
        rows = Run(true.run).scores().to_pylist()
        truth = {row["id"]: row["accepted"] for row in rows if half_of(row["id"]) == "held-out"}
        order, base_rate = random.Random(0).sample(sorted(truth), len(truth)), np.mean(list(truth.values()))
        print(f"The true masks accept {base_rate:.1%}.")
        results = {}
        for objects, count in (("patches", options.count), ("instances", options.instances)):
            if not count:
                continue
            (folder / objects).mkdir()
            for side in (True, False):
                for id_ in [id_ for id_ in order if truth[id_] == side][:count]:
                    (folder / objects / f"{id_}.jpg").symlink_to(DATA / f"ade20k/images/validation/{id_}.jpg")
            labeller, out = PhotoLabeller(objects=objects), folder / f"{objects}-run"
            done = mine("photos", root=folder / objects, out=out, labeller=labeller, score_only=True)
            results[objects] = Run(out).scores().to_pylist()
            compare(
                f"{objects}, {2 * count} photos, {done.seconds / count / 2:.1f} s each:",
                results[objects],
                truth,
                base_rate,
            )
    if shared := {row["id"] for row in results.get("instances", ())}:
        compare(
            "patches, on those photos:", [row for row in results["patches"] if row["id"] in shared], truth, base_rate
        )


if __name__ == "__main__":
    run_benchmark(main)

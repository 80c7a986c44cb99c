"""The line-up: how well a description picks its own photo out of many, against how well a person's does."""

import argparse
import json
import random
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.imaging.photos import decode_photo, encode_png
from detecture.miner.samples import make_sample
from detecture.model.evaluation.intervals import bootstrap
from detecture.model.networks.device import pick_device
from detecture.model.networks.loading import SMOLVLM
from detecture.model.networks.sentences import embed_sentences
from detecture.schemas import Annotation, Description, Sample
from detecture.schemas.scenes import half_of
from tests.textures import texture

from .measure import DATA, report, run_benchmark

TARGETS = {"measured": 0.5, "vocabulary": 1.2, "vlm": None}
MOST_WORDS = 15
# The generated textures, and the words that are right for each.
RIGHT_WORDS = {
    "plain": "smooth even",
    "gradient": "gradient",
    "clouds": "cloudy|mottled|blotchy",
    "gloss": "shiny highlights",
    "stripes": "stripe|lined|band",
    "checks": "chequered",
    "grid": "grid|mesh",
    "honeycomb": "honeycomb",
    "dots": "dotted",
    "spots": "spotted|dotted|flecked",
    "zigzags": "zigzag",
    "ripples": "ripple|wavy",
    "swirls": "swirl|curving",
    "cracks": "cracked",
    "speckles": "speckled|grainy|flecked",
}


def whole_photo(name: str) -> Sample:
    image = (DATA / "dtd" / name).read_bytes()
    return make_sample(name, image, np.ones(decode_photo(image).shape[:2], np.uint8))


def described(kind: str, samples: Sequence[Sample]) -> dict[str, Description]:
    request, annotations = AnnotatorRequest(kind, model=SMOLVLM if kind == "vlm" else None), list[Annotation]()
    request.build(request.choose(), Path()).annotate(samples, annotations.append)
    return {one.id: one.descriptions[0] for one in annotations if one.descriptions}


def reciprocal_ranks(texts: Sequence[str], photos: np.ndarray) -> np.ndarray:
    """Text i is about photo i of the (N, C) embeddings. A tie counts against it."""
    fits = embed_sentences(texts, pick_device(None)) @ photos.T
    return 1 / (fits >= fits.diagonal()[:, None]).sum(1)


def as_others_see_them(written: Sequence[list[str]]) -> np.ndarray:
    """(photos, C): the mean embedding of what all but the first person wrote of each."""
    rows = embed_sentences([text for texts in written for text in texts[1:]], pick_device(None))
    means = np.stack([part.mean(0) for part in np.split(rows, np.cumsum([len(one) - 1 for one in written[:-1]]))])
    return means / np.linalg.norm(means, axis=1, keepdims=True)


def compare(kind: str, names: list[str], photos: np.ndarray, person: np.ndarray) -> None:
    descriptions = described(kind, [whole_photo(name) for name in names])
    texts = [one.text.removesuffix(f", {one.position}") if (one := descriptions.get(name)) else "" for name in names]
    ranks, lengths = reciprocal_ranks(texts, photos), [len(one.text.split()) for one in descriptions.values()]
    ratio = bootstrap(lambda drawn: ranks[drawn].mean() / person[drawn].mean(), len(names), 1000)
    print(f"{kind}, {len(names)} photos: {ranks.mean():.3f}, which is {ratio}; {np.mean(lengths):.1f} words each")
    report(f"  {kind} against the first person", ratio.value, least=TARGETS[kind])
    report("  its longest description", max(lengths), "words", most=MOST_WORDS if TARGETS[kind] else None)


def patterns(kind: str, seeds: range) -> None:
    pictures = {f"{pattern} {seed}": texture(pattern, seed) for pattern in RIGHT_WORDS for seed in seeds}
    samples = [make_sample(id_, encode_png(one), np.ones(one.shape[:2], np.uint8)) for id_, one in pictures.items()]
    found = described(kind, samples)
    wrong = [id_ for id_ in pictures if not re.search(RIGHT_WORDS[id_.split()[0]], found[id_].text)]
    print(f"  generated textures with a right word: {len(pictures) - len(wrong)} of {len(pictures)}", *wrong, sep="; ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--annotators", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--vlm-photos", type=int, default=8, help="it describes this many, in the same line-up")
    options = parser.parse_args()
    written = json.loads((DATA / "dtd-descriptions.json").read_bytes())
    names = sorted(name for name in written if half_of(Path(name).stem) == options.half)
    random.Random(0).shuffle(names)
    photos = as_others_see_them([written[name] for name in names])
    person = reciprocal_ranks([written[name][0] for name in names], photos)
    print(f"Mean reciprocal rank among {len(names)} photos. The first person: {person.mean():.3f}")
    for kind in options.annotators:
        compare(kind, names[: options.vlm_photos] if kind == "vlm" else names, photos, person)
        if kind != "vlm":
            patterns(kind, range(4) if options.half == "tuning" else range(200, 204))


if __name__ == "__main__":
    run_benchmark(main)

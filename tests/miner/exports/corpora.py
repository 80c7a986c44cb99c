"""Small corpora of a user's own, whose photos are unlike unless they share a seed."""

from pathlib import Path

import numpy as np
from PIL import Image

from detecture.miner import augment, mine
from detecture.schemas import Decision, Export, Run
from tests.support import banded_mask

NAMES = "sand", "grass", "water"


def photo(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(12, 16, 3), dtype="u1")).resize((80, 60))


def mine_own(name, photos, names=NAMES, ids=(1, 2, 3), **options):
    """`photos` gives each file name a seed or a picture. Returns the run."""
    for part in ("images", "masks"):
        Path(name, part).mkdir(parents=True, exist_ok=True)
    for file, seed in photos.items():
        (photo(seed) if isinstance(seed, int) else seed).save(Path(name, "images", file))
        Image.fromarray(banded_mask(ids)).save(Path(name, "masks", file).with_suffix(".png"))
    rows = [f'{id_},"{class_name}",texture' for id_, class_name in zip(ids, names, strict=True)]
    Path(name, "classes.csv").write_text("\n".join(["id,name,kind", *rows]), "utf-8")
    return mine("folder", root=name, workers=1, **{"out": f"runs/{name}"} | options).run


def numbered(count, first_seed=0):
    return {f"{number:02d}.jpg": first_seed + number for number in range(count)}


def variants_of(run, **options):
    Path("textures").mkdir(exist_ok=True)
    for seed in range(3):
        photo(1000 + seed).save(f"textures/{seed}.png")
    return augment(run, "textures", strengths=[0.5, 1], workers=1, **options).run


def drop(run, id_):
    sample = next(one for one in Run(run).all_samples(pictures=False) if one.id == id_)
    Run(run).decisions.append([Decision(id=id_, digest=sample.digest, dropped=True)])


def sides(report):
    """The split of each id in a Hugging Face export."""
    return {one.id: split for split in report.splits for one in Export(report.out).samples(split, pictures=False)}

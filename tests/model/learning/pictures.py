from pathlib import Path

import numpy as np
from PIL import Image

COLOURS = {0: (200, 190, 90), 2: (40, 90, 200), 7: (200, 40, 40), 9: (90, 90, 90), 300: (30, 160, 60)}
TABLE = "id,name,kind\n2,water,\n7,=brick,texture\n9,unlabelled,void\n"


def scene(seed, ids=(2, 7), shape=(130, 150)):
    """A photo and its mask: upright bands, each with a colour of its own."""
    random = np.random.default_rng(seed)
    mask = np.roll(np.array(ids, np.uint16)[np.arange(shape[1]) * len(ids) // shape[1]], 11 * seed)[None]
    mask = mask.repeat(shape[0], 0)
    photo = np.array([COLOURS[id_] for id_ in mask[0]])[None] + random.integers(-25, 25, (*shape, 1))
    return photo.astype(np.uint8), mask


def write_corpus(root, seeds, ids=(2, 7), table=TABLE, painted=lambda mask: mask):
    root = Path(root)
    for seed in seeds:
        photo, mask = scene(seed, ids)
        for folder, pixels in (("images", photo), ("masks", painted(mask))):
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / folder / f"{seed}.png")
    (root / "classes.csv").write_text(table)
    return root

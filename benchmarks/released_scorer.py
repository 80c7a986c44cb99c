"""The yardstick: the array work of the authors' scorer, and none of its bookkeeping. Prints its own seconds."""

import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from detecture.miner.classes import Kind
from detecture.miner.classes.ade20k import ade20k_classes

IS_TEXTURE = ade20k_classes("released").kinds == Kind.TEXTURE
EIGHT_NEIGHBOURS = ndimage.generate_binary_structure(2, 2)


def large_boundaries(mask: np.ndarray) -> np.ndarray:
    """The length of each boundary between large texture components, with one labelling for each class."""
    large, count = np.zeros(mask.shape, np.int32), 0
    for class_id in np.flatnonzero(np.bincount(mask.ravel())):
        if IS_TEXTURE[class_id]:
            pieces, _ = ndimage.label(mask == class_id, EIGHT_NEIGHBOURS)
            for piece in np.flatnonzero(np.bincount(pieces.ravel())[1:] >= 0.08 * mask.size) + 1:
                count += 1
                large[pieces == piece] = count
    pairs = [np.empty(0, np.int32)]
    for one, other in ((large[:-1], large[1:]), (large[:, :-1], large[:, 1:])) if count else ():
        differs = one != other
        low, high = np.sort([one[differs], other[differs]], axis=0)
        pairs.append((low * (count + 1) + high)[low > 0])
    return np.bincount(np.concatenate(pairs))


if __name__ == "__main__":
    paths, started = list(Path(sys.argv[1]).rglob("*.png")), time.perf_counter()
    for path in paths:
        large_boundaries(np.asarray(Image.open(path)))
    print(time.perf_counter() - started)

"""Masks as COCO's JSON files hold them."""

from typing import Any

import numpy as np
from pycocotools import mask as rle


def encode_rle(mask: np.ndarray) -> dict[str, Any]:
    """An (H, W) bool mask as a `segmentation`."""
    encoded = rle.encode(np.asfortranarray(mask).view(np.uint8))
    return encoded | {"counts": encoded["counts"].decode()}

"""Writing masks as a COCO file."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from pycocotools import mask as rle

Json = dict[str, Any]


def encode_rle(mask: np.ndarray) -> Json:
    """An (H, W) bool mask as a `segmentation`."""
    encoded = rle.encode(np.asfortranarray(mask).view(np.uint8))
    return encoded | {"counts": encoded["counts"].decode()}


class CocoWriter:
    """Gathers a COCO document. The categories are numbered from 1 in the order given, unless each name has an id."""

    def __init__(self, description: str, names: Iterable[str] | Mapping[str, int], **category_fields: Any) -> None:
        self._category_ids = names if isinstance(names, Mapping) else {name: id_ for id_, name in enumerate(names, 1)}
        self.document: Json = {
            "info": {"description": description},
            "licenses": [],
            "images": [],
            "categories": [{"id": id_, "name": name, **category_fields} for name, id_ in self._category_ids.items()],
            "annotations": [],
        }

    def add_image(self, file_name: str, width: int, height: int, **fields: Any) -> None:
        images = self.document["images"]
        images.append({"id": len(images) + 1, "file_name": file_name, "width": width, "height": height, **fields})

    def add_mask(self, category: str, segmentation: Json, /, **fields: Any) -> None:
        """A mask on the image that was added last."""
        masks = self.document["annotations"]
        ids = {
            "id": len(masks) + 1,
            "image_id": len(self.document["images"]),
            "category_id": self._category_ids[category],
        }
        extent = {"area": int(rle.area(segmentation)), "bbox": rle.toBbox(segmentation).tolist()}
        masks.append(ids | extent | {"iscrowd": 0, "segmentation": segmentation} | fields)

"""From a photo to a label map."""

import cv2
import numpy as np
import torch
from scipy.cluster.hierarchy import cut_tree, ward

from detecture.model.backbones import load_dino
from detecture.model.device import pick_device


class ClusterSegmenter:
    """Groups frozen patch features into at most six regions."""

    name = "clustering"

    def __init__(self, device: str | None = None) -> None:
        self.device = pick_device(device)

    def features(self, photo: np.ndarray) -> np.ndarray:
        """Unit-length patch features (h, w, C), float32, that cover the whole uint8 RGB photo (H, W, 3)."""
        dino = load_dino(self.device)
        small = cv2.resize(photo, (336, 336), interpolation=cv2.INTER_AREA)
        pixels = torch.from_numpy((small / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225))
        tokens = dino(pixels.permute(2, 0, 1)[None].to(self.device, dino.dtype)).last_hidden_state[0, 1:]
        return torch.nn.functional.normalize(tokens.float(), dim=1).reshape(24, 24, -1).cpu().numpy()

    def segment(self, photo: np.ndarray, k: int | None = None) -> np.ndarray:
        """Label map (H, W), uint8: regions 1..n by falling area, 0 the dustbin."""
        grid = self.features(photo)
        groups = cut_tree(ward(grid.reshape(-1, grid.shape[2])), k or 2).reshape(grid.shape[:2]).astype(np.uint8)
        labels = cv2.resize(groups, photo.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        rank = np.argsort(np.argsort(-np.bincount(labels.ravel()), kind="stable"))
        return (rank + 1).astype(np.uint8)[labels]

"""From a photo to what the backbones take, and from their logits back to a label map."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from detecture.miner.imaging.masks import resize_labels
from detecture.miner.imaging.photos import shrunk

FeatureMaps = dict[str, Tensor]
Statistics = tuple[Sequence[float], Sequence[float]]  # the mean and deviation of each channel
IMAGENET: Statistics = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
HALF: Statistics = (0.5, 0.5, 0.5), (0.5, 0.5, 0.5)
FINEST = 2048  # logits hold no detail that would show in a label map with a longer side


def resized(photo: np.ndarray, height: int, width: int) -> np.ndarray:
    """(H, W, 3) uint8 -> (height, width, 3), without aliasing."""
    return np.array(Image.fromarray(photo).resize((width, height), Image.Resampling.BILINEAR, reducing_gap=3))


def squash(photo: np.ndarray, side: int) -> np.ndarray:
    return resized(photo, side, side)


def normalised(pictures: Sequence[np.ndarray], statistics: Statistics, reader: nn.Module) -> Tensor:
    """N (H, W, 3) uint8 pictures -> (N, 3, H, W), on the device and in the dtype of the network that will read them."""
    weight, (mean, deviation) = next(reader.parameters()), map(torch.tensor, statistics)
    pixels = (torch.from_numpy(np.stack(pictures)) / 255 - mean) / deviation
    return pixels.permute(0, 3, 1, 2).to(weight.device, weight.dtype)


def enlarged(maps: Tensor, shape: Sequence[int]) -> Tensor:
    """(C, h, w) -> (C, H, W), for the (H, W) that `shape` starts with."""
    return nn.functional.interpolate(maps[None], tuple(shape[:2]), mode="bilinear")[0]


def winners(logits: Tensor, shape: tuple[int, ...]) -> np.ndarray:
    """(L, h, w) -> (H, W) uint8: the lane that wins each pixel."""
    labels = enlarged(logits.float(), shrunk((shape[0], shape[1]), FINEST)).max(0).indices
    return resize_labels(labels.to(torch.uint8).cpu().numpy(), shape)

"""The part that learns: a small U-Net on the pixels, which meets DINOv2's features at its coarsest level."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .features import CELL, CHANNELS

FINE, MIDDLE, COARSE = 24, 48, 96  # channels at every 2nd pixel, at every 4th, and in each cell
REACH = 5  # cells: nothing farther away bears on a pixel's logits


class Convolution(nn.Module):
    """With batch normalisation and a ReLU. Its weight is kept as a matrix, which is what Muon optimises."""

    def __init__(self, inputs: int, outputs: int, side: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.side, self.stride, self.norm = side, stride, nn.BatchNorm2d(outputs)
        self.matrix = nn.Parameter(torch.randn(outputs, side * side * inputs) / (side * side * inputs) ** 0.5)

    def forward(self, maps: Tensor) -> Tensor:
        weight = self.matrix.unflatten(1, (self.side, self.side, -1)).permute(0, 3, 1, 2)
        return self.norm(functional.conv2d(maps, weight, None, self.stride, (self.side - self.stride) // 2)).relu_()


class PixelNetwork(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes
        self.narrow = nn.Linear(CHANNELS, COARSE, bias=False)
        self.narrow_norm = nn.BatchNorm2d(COARSE)
        self.fine = nn.Sequential(Convolution(4, FINE, 4, 2), Convolution(FINE, FINE))
        self.middle = nn.Sequential(Convolution(FINE, MIDDLE, 2, 2), Convolution(MIDDLE, MIDDLE))
        self.to_cells = Convolution(MIDDLE, COARSE, CELL // 4, CELL // 4)
        self.coarse = nn.Sequential(Convolution(COARSE, COARSE), Convolution(COARSE, MIDDLE))
        self.middle_again = nn.Sequential(Convolution(MIDDLE, MIDDLE), Convolution(MIDDLE, FINE))
        self.fine_again = Convolution(FINE, FINE)
        self.logits = nn.Conv2d(FINE, 4 * classes, 1)  # for each of a place's four pixels

    def forward(self, pixels: Tensor, features: Tensor) -> Tensor:
        """(N, H, W, 3) pixels from 0 to 255, and (N, h, w, COARSE) features from `narrow` -> (N, classes, H, W)."""
        # A constant fourth channel shows where the picture ends, and four are faster than three.
        fine = self.fine(functional.pad((pixels - 115.0) / 58, (0, 1), value=1.0).permute(0, 3, 1, 2))
        middle = self.middle(fine)
        coarse = self.coarse(self.to_cells(middle) + self.narrow_norm(features.permute(0, 3, 1, 2)))
        middle = self.middle_again(middle + _enlarged(coarse, middle))
        return functional.pixel_shuffle(self.logits(self.fine_again(fine + _enlarged(middle, fine))).contiguous(), 2)

    def favour(self, shifts: Tensor) -> None:
        """Add a constant to each class's logits."""
        self.get_parameter("logits.bias").data += shifts.repeat_interleave(4)


def _enlarged(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[2:], mode="bilinear")

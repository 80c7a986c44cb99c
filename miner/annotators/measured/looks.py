"""What a region looks like, measured on its pixels and put into words."""

import math
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from detecture.miner.imaging.drawing import depth_inside

from .colours import colour_name

SIDE = 384  # photos are measured at this size, so that "fine" and "coarse" are relative to the frame
BLURS = (1.0, 3.0, 9.0)  # the sigmas that part fine, medium and coarse detail
SMOOTH = 1.3  # the contrast, in units of CIELAB lightness, below which a surface shows no grain


class Look(NamedTuple):
    colour: str
    grain: str | None  # fine, medium or coarse; None if smooth
    contrast: str  # faint, moderate or strong
    direction: str | None  # horizontal, vertical or diagonal
    position: str

    @property
    def appearance(self) -> str:
        if self.grain is None:
            return f"smooth {self.colour} with almost no grain"
        course = f"running {self.direction}ly" if self.direction else "without direction"
        return f"{self.colour} with {self.contrast} {self.grain} grain {course}"


def measure_looks(photo: np.ndarray, labels: np.ndarray, n_regions: int) -> list[Look]:
    """A look for each region of an (H, W) label map on an (H, W, 3) uint8 photo, at most `SIDE` pixels long."""
    lab = cv2.cvtColor(photo.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return [_look(lab, labels == label) for label in range(1, n_regions + 1)]


def _look(lab: np.ndarray, region: np.ndarray) -> Look:
    if not region.any():  # so thin that it vanished at this size
        return Look("indistinct colour", None, "faint", None, "in thin traces")
    position = _position(region)
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    lab, region = (array[top : top + height, left : left + width] for array in (lab, region))
    depth = depth_inside(region)
    core = depth >= min(3.0, depth.max())  # labelled outlines are often a little off
    colour = colour_name(*np.median(lab[core][:: max(1, np.count_nonzero(core) // 2001)], axis=0).tolist())

    # Each blur averages the region's own pixels only, or a neighbour's edge would count as grain.
    lightness = lab[..., 0]
    weighted = np.dstack([lightness * core, core]).astype(np.float32)
    blurs = [cv2.GaussianBlur(weighted, (0, 0), sigma) for sigma in BLURS]
    levels = [lightness, *(blur[..., 0] / np.maximum(blur[..., 1], 1e-6) for blur in blurs)]
    bands = [float(np.abs(sharp - soft)[core].mean()) for sharp, soft in pairwise(levels)]
    contrast = float(np.abs(lightness - levels[-1])[core].mean())
    if contrast < SMOOTH:
        return Look(colour, None, "faint", None, position)
    fineness = bands[0] / (bands[2] + 1e-6)
    grain = "fine" if fineness > 1.15 else "medium" if fineness > 0.7 else "coarse"
    strength = "faint" if contrast < 3.5 else "moderate" if contrast < 7.5 else "strong"
    return Look(colour, grain, strength, _direction(levels[1], core), position)


def _direction(lightness: np.ndarray, core: np.ndarray) -> str | None:
    """The way most of the detail runs, from the mean structure tensor."""
    across, down = (cv2.Scharr(lightness, cv2.CV_32F, *order)[core] for order in ((1, 0), (0, 1)))
    gradients = across + 1j * down
    strengths = np.abs(gradients)
    doubled = complex((gradients**2 / (strengths + 1e-6)).sum())  # doubling the angle makes opposite gradients agree
    if abs(doubled) <= 0.25 * strengths.sum():
        return None
    tilt = abs(math.degrees(math.atan2(doubled.imag, doubled.real))) / 2  # of the gradient: 0 is across the frame
    return "vertical" if tilt < 22.5 else "horizontal" if tilt > 67.5 else "diagonal"


def _position(region: np.ndarray) -> str:
    (y, height), (x, width) = (_centre_and_extent(region.sum(axis)) for axis in (1, 0))
    row = 0 if y < 0.38 else 2 if y > 0.62 else 1
    column = 0 if x < 0.38 else 2 if x > 0.62 else 1
    if row == column == 1:
        if width > 0.7 and height > 0.7:
            return "over most of the frame" if region.mean() > 0.5 else "scattered around the frame"
        return "across the middle" if width > 0.7 else "down the middle" if height > 0.7 else "in the centre"
    if column == 1:
        return f"{'across' if width > 0.7 else 'at'} the {'top' if row == 0 else 'bottom'}"
    side = "left" if column == 0 else "right"
    if row == 1:
        return f"down the {side} side" if height > 0.7 else f"on the {side}"
    return f"in the {'upper' if row == 0 else 'lower'} {side}"


def _centre_and_extent(profile: np.ndarray) -> tuple[float, float]:
    """As shares of the side, from the pixel count at each step along it. An even band's extent is its width."""
    steps = (np.arange(len(profile)) + 0.5) / len(profile)
    centre = np.average(steps, weights=profile)
    return float(centre), math.sqrt(12 * np.average((steps - centre) ** 2, weights=profile))

"""Measurements of how a region's detail is arranged. `patterns.py` turns them into a word."""

import math
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

LEVELS = 4  # of a pyramid, each half as large as the one before
FEWEST_PIXELS = 40  # a level with fewer says nothing


class Detail(NamedTuple):
    contrasts: list[float]  # of the detail at each level, finest first, in CIELAB units; 0 if it has too few pixels
    typical: float  # the median contrast at the second level, which a few strong lines do not raise
    level: int  # where the detail stands out most; what follows is measured there
    one_way: float  # from 0 to 1: how far all edges run one way
    two_ways: float  # how far they run one way or at right angles to it
    three_ways: float  # the same, for the three ways of a hexagon's sides
    angle: float  # of the commonest edges, in degrees from the horizontal, up to 90
    flow: float  # how far neighbouring edges run one way
    skew: float  # above 0 for light marks on a dark ground, below 0 for dark on light
    roundness: float  # of those marks: 0 for lines and 1 for spots
    fine_skew: float  # of the finest detail, whatever the level
    repetition: float  # how like itself the region is when shifted, at best

    @property
    def contrast(self) -> float:
        return self.contrasts[self.level]

    @property
    def repeats(self) -> bool:
        return self.repetition > 0.4 and (self.typical > 0.5 or self.contrast > 3)


def measure_detail(shade: np.ndarray, core: np.ndarray) -> Detail:
    """Of an (H, W) float32 picture, where an (H, W) bool holds."""
    pictures, valid = _pyramid(shade, core)
    bands = [fine - cv2.pyrUp(coarse, dstsize=fine.shape[::-1]) for fine, coarse in pairwise(pictures)]
    contrasts = [
        float(np.abs(band[where]).mean()) + 1e-6 if np.count_nonzero(where) >= FEWEST_PIXELS else 0.0
        for band, where in zip(bands, valid, strict=False)
    ]
    level = int(np.argmax(np.array(contrasts) * (0.9, 1, 0.75, 0.5)))  # light and shade fill the coarse levels
    if not contrasts[level]:
        return Detail(contrasts, 0, level, *[0] * 9)
    one_way, two_ways, three_ways, angle, flow = _directions(pictures[level], valid[level])
    skew, roundness = _marks(pictures[max(level, 1)], valid[max(level, 1)]) if contrasts[1] else (0.0, 0.0)
    fine_skew, repetition = _skew(bands[0][core]), _repetition(bands[level], valid[level])
    typical = float(np.median(np.abs(bands[1][valid[1]]))) if contrasts[1] else contrasts[0]
    return Detail(
        contrasts, typical, level, one_way, two_ways, three_ways, angle, flow, skew, roundness, fine_skew, repetition
    )


def _pyramid(shade: np.ndarray, core: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Each level averages the region's own pixels only, or a neighbour's edge would count as its pattern."""
    weight: np.ndarray = core.astype(np.float32)
    total: np.ndarray = shade * weight
    pictures, valid = [shade], [core]
    for _ in range(LEVELS):
        total, weight = cv2.pyrDown(total), cv2.pyrDown(weight)
        pictures.append(total / np.maximum(weight, 1e-6))
        valid.append(weight > 0.95)
    return pictures, valid


def _directions(picture: np.ndarray, where: np.ndarray) -> tuple[float, float, float, float, float]:
    across, down = (cv2.Scharr(picture, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    # Squaring a gradient as a complex number doubles its angle, so that the two sides of a line agree.
    real, imaginary, power = across**2 - down**2, 2 * across * down, across**2 + down**2
    nearby = cv2.magnitude(*(cv2.blur(part, (7, 7)) for part in (real, imaginary)))
    flow = nearby[where].sum() / (cv2.blur(power, (7, 7))[where].sum() + 1e-6)
    strengths = np.sqrt(power[where]) + 1e-6
    turns = (real[where] + 1j * imaginary[where]) / strengths**2
    powers = turns, turns * turns, turns * turns * turns
    doubled, quadrupled, sixfold = (complex(strengths @ each / strengths.sum()) for each in powers)
    gradient = np.angle(doubled) / 2 if abs(doubled) > 0.5 * abs(quadrupled) else np.angle(quadrupled) / 4
    return abs(doubled), abs(quadrupled), abs(sixfold), 90 - abs(math.degrees(gradient)), float(flow)


def _marks(picture: np.ndarray, where: np.ndarray) -> tuple[float, float]:
    """The skew and the roundness, from the curvature at the strongest marks."""
    xx, yy, xy = (cv2.Sobel(picture, cv2.CV_32F, *order, ksize=5)[where] for order in ((2, 0), (0, 2), (1, 1)))
    peak = -(xx + yy) / 2
    skew = _skew(peak)
    peak *= math.copysign(1, skew)
    strong = peak >= np.quantile(peak, 0.92)
    unequal = np.hypot((xx - yy)[strong] / 2, xy[strong]).sum()
    return skew, float(1 - unequal / (peak[strong].sum() + 1e-6))


def _skew(values: np.ndarray) -> float:
    squares = values * values
    return float((squares * values).mean() / (squares.mean() ** 1.5 + 1e-6))


def _repetition(band: np.ndarray, where: np.ndarray) -> float:
    """The highest peak of the autocorrelation, apart from the one at no shift."""
    size = [cv2.getOptimalDFTSize(side) for side in band.shape]
    padded = np.zeros(size, np.float32)
    padded[: where.shape[0], : where.shape[1]] = band * where
    spectrum = cv2.dft(padded)
    alike = cv2.idft(cv2.mulSpectrums(spectrum, spectrum, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
    alike = np.fft.fftshift(alike / (alike[0, 0] + 1e-6))
    _, hills = cv2.connectedComponents((alike > 0.1).view(np.uint8))
    return float(alike[hills != hills[size[0] // 2, size[1] // 2]].max(initial=0))

"""What a region looks like, measured on its pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detecture.miner.imaging.drawing import depth_inside

from .colours import MOST_COLOURS, Palette, colour_name, family_of, main_colours, palette_of, without_shade
from .detail import measure_detail
from .patterns import IRREGULAR, SMOOTH, pattern_of
from .positions import positions_of

SIDE = 384  # photos are measured at this size, so that "fine" and "broad" are relative to the frame
SAMPLED = 1200  # pixels on which the colours are judged
MARGINS = (6, 3)  # pixels
LEAST_FADE = 14  # from one end of a gradient to the other, in CIELAB units


class Look(NamedTuple):
    colours: list[str]  # the main ones, the most striking first
    palette: Palette  # those and the lesser ones
    pattern: str  # a key of `PATTERNS`
    way: str  # horizontal, vertical or diagonal: how its lines run, if the pattern has any
    position: str


def measure_looks(photo: np.ndarray, labels: np.ndarray, wanted: Sequence[int]) -> list[Look]:
    """A look for each wanted value of an (H, W) label map on an (H, W, 3) uint8 photo, at most `SIDE` pixels long."""
    lab = cv2.cvtColor(photo.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    regions = [labels == label for label in wanted]
    return [_look(lab, region, position) for region, position in zip(regions, positions_of(regions), strict=True)]


def _look(lab: np.ndarray, region: np.ndarray, position: str) -> Look:
    if not region.any():  # so thin that it vanished at this size
        return Look(["indistinct"], {}, "unknown", "", position)
    lab, region = _cropped(lab, region)
    lab, core = _cropped(lab, _core(region))
    inside = np.flatnonzero(core)
    rows, columns = np.divmod(inside[np.random.default_rng(0).integers(len(inside), size=SAMPLED)], core.shape[1])
    pixels = lab[rows, columns]

    detail = measure_detail(cv2.transform(lab, _main_axis(pixels)[None]), core)
    palette, pattern = palette_of(pixels), pattern_of(detail)
    palette = without_shade(palette) if pattern in IRREGULAR else palette
    colours = main_colours(palette)
    slack = 0.4 if pattern in ("plain", "clouds") else 0.08  # a steep gradient can pass for a band
    if detail.typical < SMOOTH and (ends := _fade(pixels, rows, columns, slack)):
        by_family = {family_of(colour): colour for colour in [*ends, *colours]}  # "blue" stands for "light blue" too
        colours = list(by_family.values())[:MOST_COLOURS] if len(by_family) > 1 else list(dict.fromkeys(ends))
        pattern = "gradient"
    way = "horizontal" if detail.angle < 22.5 else "vertical" if detail.angle > 67.5 else "diagonal"
    return Look(colours, palette, pattern, way, position)


def _core(region: np.ndarray) -> np.ndarray:
    """Outlines are often a little off, so a margin is left out, if the region can spare one."""
    depth, area = depth_inside(region), np.count_nonzero(region)
    return next((core for margin in MARGINS if 3 * np.count_nonzero(core := depth >= margin) > area), region)


def _cropped(lab: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    return lab[box], region[box]


def _main_axis(pixels: np.ndarray) -> np.ndarray:
    """(3,): the way that the colours vary most, so that red and green stripes of one lightness show too."""
    axis = np.linalg.eigh(np.cov((pixels * (1, 0.5, 0.5)).T))[1][:, -1]
    axis = (axis if axis[0] >= 0 else -axis) * (1, 0.5, 0.5) + (1, 0, 0)  # detail in lightness always counts
    return axis / np.linalg.norm(axis)


def _fade(pixels: np.ndarray, rows: np.ndarray, columns: np.ndarray, slack: float) -> list[str]:
    """The colours at the two ends, if the (N, 3) pixels change steadily, but for this share of their variance."""
    places = np.column_stack([rows, columns, np.ones(len(rows))])
    ramp = places @ np.linalg.lstsq(places, pixels)[0]
    if (pixels - ramp).var(0).sum() > slack * pixels.var(0).sum():
        return []
    order, eighth = np.argsort(ramp[:, ramp.var(0).argmax()]), len(pixels) // 8
    start, end = pixels[order[:eighth]].mean(0), pixels[order[-eighth:]].mean(0)
    return [colour_name(*start), colour_name(*end)] if np.linalg.norm(start - end) > LEAST_FADE else []

"""Generated textures whose pattern is known. Each seed gives other colours, sizes, turns and noise."""

import cv2
import numpy as np
from scipy.spatial import cKDTree

SIDE = 256
DARK = [(20, 20, 25), (150, 25, 30), (25, 50, 140), (30, 100, 45), (95, 60, 35), (85, 35, 120)]
LIGHT = [(245, 245, 240), (245, 215, 60), (160, 200, 235), (225, 200, 160), (240, 170, 195)]


def noise(rng, across, down=None):
    """(SIDE, SIDE) of unit deviation, in blobs of about these sizes."""
    blurred = cv2.GaussianBlur(rng.normal(size=(SIDE, SIDE)).astype("f4"), (0, 0), sigmaX=across, sigmaY=down or across)
    return (blurred - blurred.mean()) / blurred.std()


def _cells(rng, count):
    """Each pixel's distance from the walls between some random points' cells, and from the nearest point."""
    distances = cKDTree(rng.uniform(0, SIDE, (count, 2))).query(np.indices((SIDE, SIDE)).reshape(2, -1).T, 2)[0]
    return (distances[:, 1] - distances[:, 0]).reshape(SIDE, SIDE), distances[:, 0].reshape(SIDE, SIDE)


def _hexagons(x, y):
    """How far each pixel lies towards a side of its hexagon: 0.5 on the side."""
    offsets = (np.abs([(x + shift) % 1 - 0.5, ((y / 3**0.5 + shift) % 1 - 0.5) * 3**0.5]) for shift in (0, 0.5))
    return np.min([np.maximum(across, across / 2 + down * 3**0.5 / 2) for across, down in offsets], axis=0)


def _highlights(rng):
    hills = noise(rng, 22)
    slope = np.hypot(*(np.gradient(hills) + np.array([0.015, 0.01])[:, None, None]))
    return 0.08 + 0.04 * hills + 1.3 * np.exp(-((slope / 0.008) ** 2))


# How light each pixel is, from a generator and coordinates in periods.
SHADES = {
    "plain": lambda rng, x, y: np.ones_like(x),
    "gradient": lambda rng, x, y: (y - y.min()) / np.ptp(y),
    "stripes": lambda rng, x, y: x % 1 > rng.uniform(0.3, 0.6),
    "checks": lambda rng, x, y: (np.floor(x) + np.floor(y)) % 2,
    "grid": lambda rng, x, y: (x % 1 > 0.14) & (y % 1 > 0.14),
    "honeycomb": lambda rng, x, y: _hexagons(x, y) < 0.43,
    "dots": lambda rng, x, y: np.hypot((x + np.floor(y) / 2) % 1 - 0.5, y % 1 - 0.5) < rng.uniform(0.15, 0.3),
    "spots": lambda rng, x, y: _cells(rng, 70)[1] > rng.uniform(3, 7),
    "zigzags": lambda rng, x, y: (y + abs(x % 3 - 1.5)) % 1 > 0.5,
    "ripples": lambda rng, x, y: 0.5 + 0.3 * np.sin(9 * y + 1.6 * noise(rng, 14, 8)),
    "swirls": lambda rng, x, y: 0.5 + 0.5 * np.sin(9 * noise(rng, 28)),
    "cracks": lambda rng, x, y: _cells(rng, 40)[0] > 2.2,
    "clouds": lambda rng, x, y: 0.6 + 0.16 * noise(rng, 20, 14) + 0.04 * noise(rng, 6),
    "speckles": lambda rng, x, y: 0.5 + 0.25 * noise(rng, 0.7),
    "gloss": lambda rng, x, y: _highlights(rng),
}


def texture(pattern, seed=0):
    """(SIDE, SIDE, 3) uint8."""
    rng = np.random.default_rng(seed)
    turn = np.radians(rng.choice([0, 0, 90, 45]) + rng.normal(0, 2))
    rows, columns = np.indices((SIDE, SIDE)) / rng.uniform(18, 40)
    x, y = columns * np.cos(turn) + rows * np.sin(turn), rows * np.cos(turn) - columns * np.sin(turn)
    shade = cv2.GaussianBlur(np.clip(SHADES[pattern](rng, x, y), 0, 1).astype("f4"), (0, 0), 0.7)[..., None]
    dark, light = np.array(rng.choice(DARK)), np.array(LIGHT[0] if pattern == "gloss" else rng.choice(LIGHT))
    return (dark + shade * (light - dark) + rng.normal(0, 1.5, (SIDE, SIDE, 3))).clip(0, 255).astype(np.uint8)

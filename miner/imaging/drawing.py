"""Regions drawn on a photo. Outlines and numbers leave the colours that are to be described as they are."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

# Region k takes colour k − 1, in every picture and on every page.
# From the seventh on, each is the bright colour that lies farthest in Oklab from grey, white and those before it.
PALETTE = (
    *((255, 176, 0), (0, 190, 255), (255, 80, 160), (60, 220, 110), (170, 130, 255), (255, 105, 55)),
    *((75, 135, 0), (240, 255, 0), (255, 180, 255), (0, 255, 255), (0, 120, 225), (225, 0, 255)),
    *((165, 105, 90), (165, 165, 0), (0, 150, 150), (195, 225, 165), (135, 105, 180), (255, 120, 255)),
    *((120, 255, 0), (240, 0, 60), (0, 180, 0), (240, 150, 165), (120, 90, 255), (90, 210, 195)),
    *((195, 75, 165), (195, 210, 0), (180, 180, 255), (105, 255, 165), (210, 150, 90), (90, 150, 210)),
    *((255, 195, 165), (255, 255, 165)),
)


def region_colour(label: int) -> tuple[int, int, int]:
    return PALETTE[(label - 1) % len(PALETTE)]


def depth_inside(region: np.ndarray) -> np.ndarray:
    """(H, W) bool -> (H, W) float32: how far each pixel lies from the region's outline or the picture's edge."""
    return cv2.distanceTransform(np.pad(region, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def number_positions(labels: np.ndarray) -> dict[int, tuple[int, int]]:
    """Each region's (x, y) that lies deepest inside it. A centroid can fall outside a ring or a region in pieces."""
    positions = {}
    for label in range(1, int(labels.max()) + 1):
        if (region := labels == label).any():
            depth = depth_inside(region)
            deepest = np.argwhere(depth >= depth.max() - 0.5)  # along a band, take the middle
            y, x = deepest[len(deepest) // 2].tolist()
            positions[label] = x, y
    return positions


def draw_overlay(photo: np.ndarray, labels: np.ndarray, tint: float = 0.0) -> np.ndarray:
    """(H, W, 3) photo and (H, W) label map -> (H, W, 3) picture with each region outlined and numbered."""
    side = max(labels.shape)
    colours = np.array([(0, 0, 0), *map(region_colour, range(1, int(labels.max()) + 1))], np.uint8)[labels]
    kernel = np.ones((2 * max(1, round(side / 320)) + 1,) * 2, np.uint8)
    outline = (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, kernel) > 0) & (labels > 0)
    picture = np.where(labels[..., None] > 0, cv2.addWeighted(photo, 1 - tint, colours, tint, 0), photo)
    picture[outline] = colours[outline]

    radius = max(9, round(side / 36))
    badges = Image.fromarray(picture)
    for label, (x, y) in number_positions(labels).items():
        disc = badge(label, radius)
        badges.paste(disc, (x - radius, y - radius), disc)
    return np.asarray(badges)


def badge(label: int, radius: int, colour: tuple[int, int, int] | None = None) -> Image.Image:
    """A numbered disc, drawn large and shrunk for a smooth edge."""
    size = 4 * (2 * radius + 1)
    disc = Image.new("RGBA", (size, size))
    pen = ImageDraw.Draw(disc)
    pen.ellipse((0, 0, size - 1, size - 1), fill=colour or region_colour(label), outline="black", width=size // 16)
    font = ImageFont.load_default(size * (0.7 if label < 10 else 0.55))
    pen.text((size / 2, size / 2), str(label), "black", font, anchor="mm", stroke_width=size // 60)
    return disc.reduce(4)

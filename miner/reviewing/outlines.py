"""A label map as an SVG to lay over its photo. At the address `file.svg#r2`, all but region 2 is dimmed."""

import cv2
import numpy as np

from detecture.miner.imaging.drawing import number_positions, region_colour
from detecture.miner.imaging.legend import hex_colour
from detecture.miner.imaging.masks import resize_labels
from detecture.miner.imaging.photos import shrunk

COARSE_SIDE = 96  # enough to find where a number fits
_STYLE = (
    "path{vector-effect:non-scaling-stroke}"
    ".line{fill-opacity:.06;stroke-width:2.6;stroke-linejoin:round}"
    ".dim{display:none;fill:#000b}.dim:target{display:inline}"
    "circle{stroke:#000a}text{font:bold 11px sans-serif;text-anchor:middle}"
    "@media(min-width:300px){.line{stroke-width:4}circle{r:11px}text{font-size:14px}}"
)


def outlines_svg(labels: np.ndarray, longest_side: int) -> str:
    """An (H, W) uint8 label map, traced at no more than `longest_side`."""
    labels = resize_labels(labels, shrunk(labels.shape, longest_side))
    coarse = resize_labels(labels, shrunk(labels.shape, COARSE_SIDE))
    height, width = labels.shape
    lines, dims, numbers = [], [], []
    for label in range(1, int(labels.max()) + 1):
        colour = hex_colour(region_colour(label))
        # Clipped to its own region, so that both colours show along a shared boundary.
        lines.append(
            f'<clipPath id="c{label}"><path id="p{label}" d="{_trace(labels == label)}"/></clipPath>'
            f'<use href="#p{label}" class="line" clip-path="url(#c{label})" fill="{colour}" stroke="{colour}"/>'
            f'<mask id="m{label}"><rect width="100%" height="100%" fill="#fff"/>'
            f'<use href="#p{label}"/></mask>'
        )
        dims.append(f'<rect id="r{label}" class="dim" width="100%" height="100%" mask="url(#m{label})"/>')
    for label, (x, y) in number_positions(coarse).items():
        top, left = np.clip((np.array([y, x]) + 0.5) / coarse.shape, 0.06, 0.94)
        numbers.append(
            f'<circle cx="{left:.1%}" cy="{top:.1%}" r="8" fill="{hex_colour(region_colour(label))}"/>'
            f'<text x="{left:.1%}" y="{top:.1%}" dy=".35em">{label}</text>'
        )
    # The inner picture stretches with the photo; the numbers outside it keep their size.
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg"><style>{_STYLE}</style>'
        f'<svg viewBox="0 0 {max(1, width - 1)} {max(1, height - 1)}" preserveAspectRatio="none" '
        f'fill-rule="evenodd" clip-rule="evenodd">{"".join(lines + dims)}</svg>{"".join(numbers)}</svg>'
    )


def _trace(region: np.ndarray) -> str:
    """(H, W) bool -> a path around its pieces and holes, true to within a pixel."""
    contours, _ = cv2.findContours(region.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = (cv2.approxPolyDP(contour, 0.9, closed=True).ravel().tolist() for contour in contours)
    return "".join(f"M{' '.join(map(str, points))}z" for points in corners)

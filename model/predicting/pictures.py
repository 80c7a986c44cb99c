"""Pictures for people: regions on their photo, above a colour-keyed legend."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from detecture.miner.imaging.drawing import draw_overlay, region_colour
from detecture.miner.imaging.masks import resize_labels
from detecture.miner.support.text import printable
from detecture.model.partition import Partition

SHORTEST, LONGEST = 720, 1280  # bounds on a picture's longer side
TINT = 0.3
PAPER, INK, FAINT = (24, 26, 31), (240, 241, 244), (158, 164, 176)
MAX_LINES = 4  # for one entry


class LegendRow(NamedTuple):
    """A row of a legend."""

    key: str  # written on the swatch: a number, or nothing
    colour: tuple[int, int, int]
    text: str
    note: str = ""  # at the right: a share of the area, or a score


def draw_partition(photo: np.ndarray, partition: Partition) -> np.ndarray:
    """An (H, W, 3) photo, at any scale, and its partition -> an RGB picture."""
    photo = scaled(photo, SHORTEST, LONGEST)
    entries = [
        LegendRow(
            str(one.label),
            region_colour(one.label),
            one.description or f"Region {one.label}",
            f"{one.area_fraction:.0%}",
        )
        for one in partition.regions
    ]
    if (dustbin := 1 - sum(region.area_fraction for region in partition.regions)) >= 0.005:
        entries.append(LegendRow("0", FAINT, "Dustbin: in no region, left untinted", f"{dustbin:.0%}"))
    annotators = sorted({region.annotator for region in partition.regions if region.annotator})
    footer = "; ".join([f"Regions by {partition.method}", *(f"descriptions by {name}" for name in annotators)])
    return with_legend(draw_overlay(photo, resize_labels(partition.labels, photo.shape), TINT), entries, footer)


def scaled(photo: np.ndarray, shortest: int, longest: int) -> np.ndarray:
    """An (H, W, 3) photo in its own proportions, with its longer side between the two bounds."""
    height, width = photo.shape[:2]
    scale = min(max(height, width, shortest), longest) / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(photo, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def with_legend(picture: np.ndarray, entries: Sequence[LegendRow], footer: str = "") -> np.ndarray:
    """An (H, W, 3) picture with a legend below it."""
    width = max(picture.shape[1], SHORTEST * 3 // 4)
    em = max(15, round(width / 50))
    font, small = ImageFont.load_default(em), ImageFont.load_default(em * 0.8)
    line, left = round(1.4 * em), round(3.2 * em)
    room = width - left - 2 * em - max((font.getlength(entry.note) for entry in entries), default=0)
    rows = [_wrapped(entry.text, font, room) for entry in entries]
    footnotes = _wrapped(footer, small, width - 2 * em)
    height = em + sum(line * len(row) + em // 2 for row in rows) + line * len(footnotes) + em // 2

    canvas = Image.new("RGB", (width, picture.shape[0] + height), PAPER)
    canvas.paste(Image.fromarray(picture), ((width - picture.shape[1]) // 2, 0))
    pen, y = ImageDraw.Draw(canvas), picture.shape[0] + em + line // 2
    for entry, row in zip(entries, rows, strict=True):
        pen.rounded_rectangle((em, y - 0.65 * em, 2.5 * em, y + 0.65 * em), em // 4, entry.colour)
        pen.text((1.75 * em, y), entry.key, "black", font, anchor="mm")
        pen.text((width - em, y), entry.note, FAINT, font, anchor="rm")
        for text in row:
            pen.text((left, y), text, INK, font, anchor="lm")
            y += line
        y += em // 2
    for number, text in enumerate(footnotes):
        pen.text((em, y + number * line), text, FAINT, small, anchor="lm")
    return np.asarray(canvas)


def _wrapped(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, room: float) -> list[str]:
    lines: list[str] = []
    for word in printable(text[:1000]).split():
        if lines and font.getlength(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines if len(lines) <= MAX_LINES else [*lines[: MAX_LINES - 1], f"{lines[MAX_LINES - 1]}..."]

"""Pictures for people: a photo and its regions, above a colour-keyed legend."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from detecture.miner.imaging.drawing import depth_inside, region_colour
from detecture.miner.imaging.masks import resize_labels
from detecture.miner.support.text import printable
from detecture.model.partition import Partition

from .maps import outlined, region_map

SHORTEST, LONGEST = 720, 1280  # bounds on a picture's longer side
PANEL = 560, 960  # the same, where it stands beside its map
WIDE, GAP = 1.9, 8  # a photo of wider proportions has its map below it
TINT = 0.3
PAPER, INK, FAINT = (24, 26, 31), (240, 241, 244), (158, 164, 176)
MAX_LINES = 4  # for one entry


class LegendRow(NamedTuple):
    """A row of a legend."""

    key: str  # written on the swatch: a number, or nothing
    colour: tuple[int, int, int]
    text: str
    note: str = ""  # at the right: a share of the area, or a score
    patch: np.ndarray | None = None  # (h, w, 3): a piece of the region, in the photo's own colours


def draw_partition(photo: np.ndarray, partition: Partition) -> np.ndarray:
    """An (H, W, 3) photo, at any scale, and its partition -> an RGB picture."""
    photo = scaled(photo, *PANEL)
    labels, entries = resize_labels(partition.labels, photo.shape), []
    for region in partition.regions:
        text, sure = region.description or f"Region {region.label}", region.confidence
        note = _percent(region.area_fraction) + ("" if sure is None else f", confidence {sure:.2f}")
        entries.append(
            LegendRow(str(region.label), region_colour(region.label), text, note, _patch(photo, labels == region.label))
        )
    if (dustbin := 1 - sum(region.area_fraction for region in partition.regions)) >= 0.005:
        entries.append(
            LegendRow(
                "0", FAINT, "Dustbin: in no region, dark on the map", _percent(dustbin), _patch(photo, labels == 0)
            )
        )
    annotators = sorted({region.annotator or "" for region in partition.regions} - {"", partition.method})
    footer = "; ".join([f"Regions by {partition.method}", *(f"descriptions by {name}" for name in annotators)])
    axis = 0 if photo.shape[1] > WIDE * photo.shape[0] else 1
    gap = np.full_like(photo.take(np.zeros(GAP, int), axis), PAPER)
    return with_legend(np.concatenate([outlined(photo, labels), gap, region_map(photo, labels)], axis), entries, footer)


def scaled(photo: np.ndarray, shortest: int, longest: int) -> np.ndarray:
    """An (H, W, 3) photo in its own proportions, with its longer side between the two bounds."""
    height, width = photo.shape[:2]
    scale = min(max(height, width, shortest), longest) / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return cv2.resize(photo, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def with_legend(picture: np.ndarray, entries: Sequence[LegendRow], footer: str = "") -> np.ndarray:
    """An (H, W, 3) picture with a legend below it."""
    width = max(picture.shape[1], SHORTEST * 3 // 4)
    em = max(15, round(width / 70))
    font, small = ImageFont.load_default(em), ImageFont.load_default(em * 0.8)
    patch_size = (4 * em, 2 * em) if any(entry.patch is not None for entry in entries) else (0, 0)
    line, left = round(1.4 * em), round(3.2 * em + 1.15 * patch_size[0])
    between = max(em // 2, patch_size[1] + em // 4 - line)
    room = width - left - 2 * em - max((font.getlength(entry.note) for entry in entries), default=0)
    rows = [_wrapped(entry.text, font, room) for entry in entries]
    footnotes = _wrapped(footer, small, width - 2 * em)
    height = em + sum(line * len(row) + between for row in rows) + line * len(footnotes) + em // 2

    canvas = Image.new("RGB", (width, picture.shape[0] + height), PAPER)
    canvas.paste(Image.fromarray(picture), ((width - picture.shape[1]) // 2, 0))
    pen, y = ImageDraw.Draw(canvas), picture.shape[0] + em + line // 2
    for entry, row in zip(entries, rows, strict=True):
        pen.rounded_rectangle((em, y - 0.65 * em, 2.5 * em, y + 0.65 * em), em // 4, entry.colour)
        pen.text((1.75 * em, y), entry.key, "black", font, anchor="mm")
        if entry.patch is not None:
            canvas.paste(ImageOps.fit(Image.fromarray(entry.patch), patch_size), (3 * em, y - em))
        pen.text((width - em, y), entry.note, FAINT, font, anchor="rm")
        for text in row:
            pen.text((left, y), text, INK, font, anchor="lm")
            y += line
        y += between
    for number, text in enumerate(footnotes):
        pen.text((em, y + number * line), text, FAINT, small, anchor="lm")
    return np.asarray(canvas)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.005 else "<1%"


def _patch(photo: np.ndarray, region: np.ndarray) -> np.ndarray | None:
    """The piece of a photo around the deepest point of an (H, W) bool region, twice as wide as high."""
    if not region.any():
        return None
    depth = depth_inside(region)
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    reach = int(min(0.4 * depth[y, x], max(region.shape) / 30))
    return photo[y - reach : y + reach + 1, x - 2 * reach : x + 2 * reach + 1]


def _wrapped(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, room: float) -> list[str]:
    lines: list[str] = []
    for word in printable(text[:1000]).split():
        if lines and font.getlength(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines if len(lines) <= MAX_LINES else [*lines[: MAX_LINES - 1], f"{lines[MAX_LINES - 1]}..."]

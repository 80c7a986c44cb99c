"""A JPEG file's segments, read without decoding it."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .jpeg_scans import Scan, coded_part

START, END = b"\xff\xd8", b"\xff\xd9"
_HUFFMAN, _END, _SCAN, _QUANTISATION, _RESTART, _EXIF = 0xC4, 0xD9, 0xDA, 0xDB, 0xDD, 0xE1
_FRAMES = _, _, _PROGRESSIVE = 0xC0, 0xC1, 0xC2
_NOTES = frozenset([*range(0xE0, 0xF0), 0xFE])  # the segments of applications, and comments
_MARKER = re.compile(rb"\xff[^\0\xff\xd0-\xd7]")  # any but those that may stand inside a scan


class PlainStart(NamedTuple):
    height: int
    width: int
    components: int
    scan_start: int


def plain_start(start: bytes) -> PlainStart | None:
    """If these first bytes are those of an ordinary JPEG with no EXIF or XMP data that could turn it.

    Reading every photo's header with Pillow instead makes a mine about 8% slower.
    """
    shapes: list[tuple[int, int, int]] = []
    with suppress(ValueError, struct.error):
        for marker, at, stop in _segments(start) if start.startswith(START) else ():
            if marker in _FRAMES:
                shapes.append(struct.unpack_from(">HHB", start, at + 1))
            elif marker in (_EXIF, _SCAN):
                return PlainStart(*shapes[0], stop) if marker == _SCAN and len(shapes) == 1 and all(shapes[0]) else None
    return None


def without_metadata(jpeg: bytes) -> bytes | None:
    """A JPEG with only what decoding it takes, so with the same pixels. None if it is damaged or of a rare kind."""
    picture = _Picture()
    try:
        for marker, at, stop in _segments(jpeg):
            if marker == _END:
                break
            body = jpeg[at:stop]
            if marker == _SCAN:
                following = _MARKER.search(jpeg, stop)
                picture.add_scan(body, jpeg[stop : following.start() if following else None])
                if not picture.lacking.any():  # what follows may be a trailer, with no marker before it
                    break
            else:
                picture.add_segment(marker, body)
        return picture.written()
    except ValueError, LookupError, struct.error:
        return None


def _segments(jpeg: bytes) -> Iterator[tuple[int, int, int]]:
    """Each segment's marker, and the start and stop of its body."""
    stop = len(START)
    while found := _MARKER.search(jpeg, stop):
        at = found.end()
        stop = at + int.from_bytes(jpeg[at : at + 2])
        yield jpeg[at - 1], at + 2, stop
    raise ValueError("it is cut short")


@dataclass
class _Picture:
    """The parts that make a picture, gathered in the file's order. What libjpeg would refuse is refused."""

    parts: list[tuple[int, list[bytes], bytes]] = field(default_factory=list)  # a marker, its body, and coded pixels
    tables: dict[tuple[int, int], bytes] = field(default_factory=dict)  # by marker and number
    used: set[bytes] = field(default_factory=set)  # of the tables
    components: dict[int, tuple[int, int, int]] = field(default_factory=dict)  # blocks across and down, and its table
    lacking: np.ndarray = field(default_factory=lambda: np.full((256, 64), -1, np.int8))  # bits of each coefficient
    nonzero: dict[int, np.ndarray] = field(default_factory=dict)  # by component; see `Scan`
    shape: tuple[int, int] = (0, 0)
    progressive: bool = False
    restart: int = 0

    def add_segment(self, marker: int, body: bytes) -> None:
        bodies = [body]
        if marker in _NOTES:  # two of them say how colours are coded
            if (marker, body[:5]) not in ((0xE0, b"JFIF\0"), (0xEE, b"Adobe")) or self.used:
                return
            bodies = [body[:12] + bytes(2 if marker == 0xE0 else 0)]  # less JFIF's thumbnail
            _require(len(body) >= len(bodies[0]) >= 12)
            self.parts = [part for part in self.parts if part[0] != marker]
        elif marker in (_HUFFMAN, _QUANTISATION):
            bodies = [*_tables(marker, body)]
            self.tables |= {(marker, table[0] & (0x13 if marker == _HUFFMAN else 3)): table for table in bodies}
        elif marker == _RESTART:
            (self.restart,) = struct.unpack(">H", body)
        else:
            self._add_frame(marker, body)
        self.parts.append((marker, bodies, b""))

    def _add_frame(self, marker: int, body: bytes) -> None:
        depth, height, width, count = struct.unpack_from(">BHHB", body)
        _require(marker in _FRAMES and not self.components and depth == 8 and len(body) == 6 + 3 * count)
        self.shape, self.progressive = (height, width), marker == _PROGRESSIVE
        self.components = {
            id_: (both >> 4, both & 15, table) for id_, both, table in struct.iter_unpack("3B", body[6:])
        }
        _require(len(self.components) == count and 0 < min(self.shape) <= max(self.shape) <= 65_500)
        _require(all(side in (1, 2, 4) for one in self.components.values() for side in one[:2]))
        self.lacking[:] = 0
        self.lacking[list(self.components)] = -1  # all of them

    def add_scan(self, body: bytes, data: bytes) -> None:
        ids, numbers = list(body[1:-3:2]), body[2:-3:2]
        first, last, bits = body[-3:] if self.progressive else (0, 63, 0)
        before, after = bits >> 4, bits & 15
        _require(len(body) == 4 + 2 * body[0] and ids == [id_ for id_ in self.components if id_ in ids] != [])
        _require(not self.progressive or last == first == 0 or (0 < first <= last < 64 and len(ids) == 1))
        _require(
            after < 14 and before in (0, after + 1) and (self.lacking[ids, first : last + 1] == (before or -1)).all()
        )
        self.lacking[ids, first : last + 1] = after

        tables: list[bytes] = []
        blocks = []
        for id_, both in zip(ids, numbers, strict=True):
            across, down, quantisation = self.components[id_]
            dc = self.tables[_HUFFMAN, both >> 4] if not (first or before) else b""
            ac = self.tables[_HUFFMAN, 16 + (both & 15)] if last else b""
            self.used |= {dc, ac, self.tables[_QUANTISATION, quantisation]}
            blocks += [(len(tables), len(tables) + 1)] * (across * down if len(ids) > 1 else 1)
            tables += [dc[1:], ac[1:]]
        _require(len(blocks) <= 10)
        units = self._units(self.components[ids[0]][:2] if len(ids) == 1 else (1, 1))
        nonzero = self.nonzero.setdefault(ids[0], np.zeros(units, np.int64)) if first else np.zeros(0, np.int64)
        scan = Scan(tables, np.array(blocks), units, first, last, before > 0, nonzero)
        self.parts.append((_SCAN, [body], coded_part(data, scan, self.restart)))

    def _units(self, blocks: tuple[int, int]) -> int:
        """How many units cover the picture. A component that is coded alone has one for each of its blocks."""
        most = (max(one[side] for one in self.components.values()) for side in (0, 1))
        across, down = (
            -(-size * own // (8 * of)) for size, own, of in zip(self.shape[::-1], blocks, most, strict=True)
        )
        return across * down

    def written(self) -> bytes:
        _require((self.lacking[:, 0] >= 0).all())
        written = [START]
        for marker, bodies, coded in self.parts:
            if body := b"".join(one for one in bodies if marker not in (_HUFFMAN, _QUANTISATION) or one in self.used):
                written += [struct.pack(">BBH", 0xFF, marker, len(body) + 2), body, coded]
        return b"".join([*written, END])


@lru_cache(maxsize=16)  # most files have the standard's own
def _tables(marker: int, body: bytes) -> tuple[bytes, ...]:
    """The tables in a segment, each led by its number."""
    tables = []
    while body:
        size = 17 + sum(body[1:17]) if marker == _HUFFMAN else 129 if body[0] >> 4 else 65
        table, body = body[:size], body[size:]
        _require(len(table) == size <= 17 + 256 and not table[0] & ~0x13)
        if marker == _HUFFMAN:
            _require(sum(count << 15 - length for length, count in enumerate(table[1:17])) < 1 << 16)
            _require(table[0] >> 4 or max(table[17:], default=0) < 16)
        tables.append(table)
    return tuple(tables)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("it breaks the standard")

"""The segments at the start of a JPEG file, read without decoding it."""

import struct
from collections.abc import Iterator

START, END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _EXIF, _COMMENT = 0xDA, 0xE1, 0xFE
_FRAMES = 0xC0, 0xC1, 0xC2  # baseline, extended and progressive


def plain_shape(start: bytes) -> tuple[int, int] | None:
    """(H, W), if these first bytes are those of an ordinary JPEG with no EXIF or XMP data that could turn it.

    Reading every photo's header with Pillow instead makes a mine about 8% slower.
    """
    shapes = []
    try:
        for marker, at, _ in _segments(start) if start.startswith(START) else ():
            if marker == _EXIF:
                return None
            if marker in _FRAMES:
                shapes.append(struct.unpack_from(">HH", start, at + 5))
    except (ValueError, IndexError, struct.error):
        return None
    return (shapes[0][0], shapes[0][1]) if len(shapes) == 1 and all(shapes[0]) else None


def without_metadata(jpeg: bytes) -> bytes:
    """A JPEG less its EXIF, XMP, comments, thumbnails and whatever follows its end. The colour profile stays."""
    *segments, (_, scan, _) = _segments(jpeg)
    kept = [
        jpeg[at:stop]
        for marker, at, stop in segments
        if not (0xE0 <= marker <= 0xEF or marker == _COMMENT)
        or jpeg.startswith((b"JFIF\0", b"ICC_PROFILE\0", b"Adobe"), at + 4, stop)
    ]
    end = jpeg.find(END, scan)
    return b"".join([START, *kept, jpeg[scan : end + 2] if end > 0 else jpeg[scan:]])


def _segments(jpeg: bytes) -> Iterator[tuple[int, int, int]]:
    """Each segment's marker, start and stop, up to and including the first scan's."""
    stop, marker = len(START), 0
    while marker != _SCAN:
        at = jpeg.index(b"\xff", stop)
        if (marker := jpeg[at + 1]) in (0x00, 0xFF):  # padding
            stop = at + 1
        else:
            stop = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4])
            yield marker, at, stop

"""Decoding 8-bit PNG masks, which is most of the cost of scoring one.

A general decoder spends nine tenths of its time undoing PNG's row filters, pixel by pixel, as it must for a photo.
A mask is flat nearly everywhere, and there the slowest filter comes down to copying the row above.
That is over three times as fast as libspng; see `benchmarks/own_code.py`.
"""

import struct
import zlib

import imagecodecs
import numpy as np
from numba import njit

from .rejection import Reason, Unusable, check_size

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _PALETTE = 0, 3
_BLOCK = 16  # pixels that are skipped at once where they repeat the row above


def decode_flat_png(data: bytes) -> np.ndarray | None:
    """(H, W) uint8 values or palette indices; None for any other kind of PNG, whose checksums are then known good."""
    try:
        chunks = _chunks(data)
        width, height, *form = struct.unpack(">IIBBBBB", chunks[b"IHDR"][0])
        if form not in ([8, _GREY, 0, 0, 0], [8, _PALETTE, 0, 0, 0]) or b"eXIf" in chunks:
            return None
        check_size(width, height)
        filtered = np.empty(height * (width + 1), np.uint8)
        size = len(imagecodecs.deflate_decode(b"".join(chunks[b"IDAT"]), out=filtered.data))
        pixels = np.empty((height, width), np.uint8)
        if pixels.size and size == filtered.size and _unfilter(filtered.reshape(height, -1), pixels):
            return pixels
    except struct.error, KeyError, ValueError, imagecodecs.DeflateError:
        pass
    raise Unusable(Reason.UNREADABLE_MASK, "the PNG is damaged or cut short")


def early_chunk(data: bytes, wanted: bytes) -> bytes:
    """The body of a chunk that stands before the pixels, or nothing."""
    at = len(SIGNATURE)
    while (kind := data[at + 4 : at + 8]) not in (b"IDAT", b""):
        length = int.from_bytes(data[at : at + 4])
        if kind == wanted:
            return data[at + 8 : at + 8 + length]
        at += length + 12
    return b""


def _chunks(data: bytes) -> dict[bytes, list[bytes]]:
    chunks: dict[bytes, list[bytes]] = {}
    at = len(SIGNATURE)
    while b"IEND" not in chunks:
        length, kind = struct.unpack_from(">I4s", data, at)
        body = data[at + 8 : at + 8 + length]
        if struct.unpack_from(">I", data, at + 8 + length)[0] != zlib.crc32(body, zlib.crc32(kind)):
            raise ValueError
        chunks.setdefault(kind, []).append(body)
        at += length + 12
    return chunks


@njit(cache=True, nogil=True)
def _unfilter(filtered: np.ndarray, pixels: np.ndarray) -> bool:
    """(H, 1 + W) rows, each led by its filter's number, into (H, W) pixels. False if a filter is unknown."""
    height, width = pixels.shape
    above = np.zeros(width, np.uint8)
    for y in range(height):
        kind, residuals, row = filtered[y, 0], filtered[y, 1:], pixels[y]
        left = np.int64(0)
        if kind == 0:
            for x in range(width):
                row[x] = residuals[x]
        elif kind == 1:
            for x in range(width):
                left += residuals[x]
                row[x] = left
        elif kind == 2:
            for x in range(width):
                row[x] = residuals[x] + above[x]
        elif kind == 3:
            for x in range(width):
                left = row[x] = (residuals[x] + (left + above[x] >> 1)) & 255
        elif kind == 4:
            _undo_paeth(residuals, above, row)
        else:
            return False
        above = row
    return True


@njit(cache=True, nogil=True, inline="always")
def _undo_paeth(residuals: np.ndarray, above: np.ndarray, row: np.ndarray) -> None:
    """Each is (W,). Only at an edge is Paeth's guess anything but the pixel above."""
    width = len(row)
    for x in range(width):
        row[x] = above[x]
    left = corner = np.int64(0)
    for start in range(0, width, _BLOCK):
        if left == corner and start + _BLOCK <= width and _is_blank(residuals, start):
            continue
        for x in range(np.uint32(start), np.uint32(min(start + _BLOCK, width))):
            guess = up = np.int64(above[x])
            if left != corner:
                from_left, from_up, from_corner = abs(up - corner), abs(left - corner), abs(left + up - 2 * corner)
                if from_left <= from_up and from_left <= from_corner:
                    guess = left
                elif from_corner < from_up:
                    guess = corner
            left, corner = (residuals[x] + guess) & 255, up
            row[x] = left


@njit(cache=True, nogil=True, inline="always")
def _is_blank(residuals: np.ndarray, start: int) -> bool:
    """Whether a block is all 0. With unsigned indices and no branch, it is read at once."""
    bits = np.uint8(0)
    for x in range(_BLOCK):
        bits = np.uint8(bits | residuals[np.uint64(start + x)])
    return not bits

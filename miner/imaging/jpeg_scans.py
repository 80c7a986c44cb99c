"""Where the coded pixels of a JPEG's scan end.

The file does not say: decoders pass over whatever lies between a scan's last block and the next marker, and cameras
put notes and films there. Only following the Huffman codes (ITU T.81, annexes F and G) tells the two apart.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_STUFFED = re.compile(rb"\xff\0")  # how a scan writes the byte that starts markers
_QUICK = 9  # codes of up to this many bits are looked up at once
_SLOTS = 1 << _QUICK
_BLOCK_BYTES = 512  # more than any block can take


class Scan(NamedTuple):
    tables: Sequence[bytes]  # Huffman tables: how many codes have each length from 1 to 16, then the symbols
    blocks: np.ndarray  # (B, 2): the DC and AC table of each block in a unit
    units: int
    first: int  # the coefficients that it codes
    last: int
    refines: bool  # it adds a bit to coefficients that an earlier scan began
    nonzero: np.ndarray  # (units,) int64 in a progressive AC scan, else (0,): a bit for each coefficient met so far


def coded_part(data: bytes, scan: Scan, restart: int) -> bytes:
    """The bytes of a scan that its blocks use. A marker parts every `restart` units. Raises `ValueError`."""
    rows = b"".join(table.ljust(16 + 256, b"\0") for table in scan.tables)
    tables = _with_quick_slots(np.frombuffer(rows, np.uint8).reshape(-1, 16 + 256))
    step = restart or scan.units
    starts = range(0, scan.units, step)
    intervals = _RESTART.split(data, len(starts))[: len(starts)] if restart else [data]
    kept = []
    for number, (start, interval) in enumerate(zip(starts, intervals, strict=True)):
        plain = _STUFFED.sub(b"\xff", interval)
        words = np.ndarray(len(plain) // 2 + _BLOCK_BYTES // 2, ">u4", plain + bytes(_BLOCK_BYTES + 4), strides=2)
        units, nonzero = min(step, scan.units - start), scan.nonzero[start:]
        bits = _walk(words.astype(np.uint32), tables, scan.blocks, units, scan.first, scan.last, scan.refines, nonzero)
        size = -(-bits // 8)
        used = interval if size == len(plain) else plain[:size].replace(b"\xff", b"\xff\0")
        if not 0 <= bits <= 8 * len(plain) or not interval.startswith(used) or used.endswith(b"\xff"):
            raise ValueError("a scan is damaged or cut short")
        kept += [used, bytes([0xFF, 0xD0 + number % 8])]
    return b"".join(kept[:-1])


@njit(cache=True, nogil=True)
def _walk(
    data: np.ndarray,
    tables: np.ndarray,
    blocks: np.ndarray,
    units: int,
    first: int,
    last: int,
    refines: bool,
    nonzero: np.ndarray,
) -> int:
    """How many bits the units take, or −1. `data` holds the 32 bits from every 16th bit on."""
    at, empty, progressive = 0, 0, first > 0  # `empty` blocks, this one among them, have no further codes
    for unit in range(units):
        for block in range(len(blocks)):
            place, known, table = max(first, 1), nonzero[unit] if progressive else 0, blocks[block, 1]
            if first == 0 and refines:
                at += 1
            elif first == 0:
                code = _code(_peek(data, at), tables, blocks[block, 0])
                if not code:
                    return -1
                at += (code >> 8) + (code & 15)
            while place <= last and not empty:
                code = _code(_peek(data, at), tables, table)
                if not code:
                    return -1
                zeros, size = code >> 4 & 15, code & 15
                at += (code >> 8) + size
                if size and not progressive:  # nearly every code of an ordinary photo
                    place += zeros + 1
                    continue
                if not size and zeros < 15:
                    empty = (1 << zeros) + (_peek(data, at) >> 16 - zeros) if progressive else 1
                    at += zeros if progressive else 0
                    break
                while refines and place <= last and (zeros or known >> place & 1):
                    met = known >> place & 1  # then it takes a bit, and is none of the zeros
                    at, zeros, place = at + met, zeros - 1 + met, place + 1
                place += zeros
                if progressive and size:
                    known |= 1 << min(place, 63)
                place += 1
            while refines and place <= last:
                at, place = at + (known >> place & 1), place + 1
            empty = max(empty - 1, 0)
            if progressive:
                nonzero[unit] = known
            if at > 16 * len(data) - 8 * (_BLOCK_BYTES - 2):
                return -1
    return at


@njit(inline="always")
def _peek(data: np.ndarray, at: int) -> Any:
    """The 16 bits from bit `at` on."""
    return np.int64(data[np.uint32(at >> 4)] >> 16 - (at & 15) & 0xFFFF)  # unsigned: the index needs no check


@njit(inline="always")
def _code(bits: int, tables: np.ndarray, table: int) -> int:
    """256 times the length of the code that 16 bits start with, plus its symbol; 0 if there is none."""
    found = np.int64(tables[np.uint32(table), np.uint32(bits >> 16 - _QUICK)])
    length, lowest, passed = 1, 0, 0
    while not found and length <= 16:
        count: Any = np.int64(tables[table, _SLOTS + length - 1])
        rank = (bits >> 16 - length) - lowest
        if rank < count:
            found = length << 8 | np.int64(tables[table, _SLOTS + 16 + passed + rank])
        length, lowest, passed = length + 1, lowest + count << 1, passed + count
    return int(found)


@njit(cache=True, nogil=True)
def _with_quick_slots(stated: np.ndarray) -> np.ndarray:
    """(T, 272) tables -> (T, slots + 272), with the `_code` of each short prefix in front."""
    tables = np.zeros((len(stated), _SLOTS + stated.shape[1]), np.uint16)
    for table in range(len(stated)):
        for column in range(stated.shape[1]):
            tables[table, _SLOTS + column] = stated[table, column]
        for prefix in range(_SLOTS):
            code = _code(prefix << 16 - _QUICK, tables, table)
            tables[table, prefix] = code if code >> 8 <= _QUICK else 0
    return tables

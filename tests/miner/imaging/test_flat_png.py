import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from detecture.miner.imaging.flat_png import SIGNATURE, decode_flat_png
from detecture.miner.imaging.rejection import Reason, Unusable
from tests.support import banded_mask

fuzz = settings(max_examples=200)


def png(width, height, rows):
    """A grey PNG with right checksums around any content."""
    chunks = (b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)), (b"IDAT", zlib.compress(rows))
    return SIGNATURE + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in (*chunks, (b"IEND", b""))
    )


@fuzz
@given(st.integers(0, 2**32), st.integers(1, 20), st.integers(1, 70), st.sampled_from([0.01, 0.05, 1]))
def test_any_mix_of_row_filters_decodes_as_pillow_does(seed, height, width, roughness):
    random = np.random.default_rng(seed)
    residuals = random.integers(256, size=(height, width)) * (random.random((height, width)) < roughness)
    data = png(width, height, np.c_[random.integers(5, size=height), residuals].astype(np.uint8).tobytes())
    assert decode_flat_png(data).tolist() == np.asarray(Image.open(io.BytesIO(data))).tolist()


@fuzz
@given(st.integers(0, 6), st.integers(0, 6), st.binary(max_size=50))
def test_any_content_is_decoded_whole_or_refused(width, height, rows):
    whole = width and height and len(rows) == height * (width + 1) and max(rows[:: width + 1]) < 5
    if whole:
        assert decode_flat_png(png(width, height, rows)).shape == (height, width)
    else:
        with pytest.raises(Unusable):
            decode_flat_png(png(width, height, rows))


def test_every_cut_and_every_changed_byte_is_noticed():
    data = bytes(imagecodecs.png_encode(banded_mask()))
    for at in range(len(SIGNATURE), len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]):
            with pytest.raises(Unusable, match="damaged"):
                decode_flat_png(damaged)


def test_a_huge_size_is_refused_before_anything_is_unpacked():
    with pytest.raises(Unusable) as refusal:
        decode_flat_png(png(2**31 - 1, 2**31 - 1, b""))
    assert refusal.value.reason == Reason.TOO_LARGE


def test_other_kinds_of_png_are_left_to_a_general_decoder():
    assert decode_flat_png(bytes(imagecodecs.png_encode(np.ones((2, 2), np.uint16)))) is None

import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.photos import clean_photo, decode_photo, read_header
from detecture.miner.imaging.rejection import Unusable

PHOTO = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6, 1).repeat(8, 0).repeat(8, 1).repeat(3, 2)


def saved(picture, format, **options):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, format, **options)
    return file.getvalue()


def tags(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = orientation, "private"
    return exif


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_stored_photo_is_upright_as_the_header_says_and_has_no_tags(format, orientation):
    content = saved(PHOTO, format, exif=tags(orientation))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(saved(PHOTO, "PNG", exif=tags(orientation))))))
    stored = clean_photo(content)
    assert np.abs(np.asarray(Image.open(io.BytesIO(stored))).astype(int) - upright).mean() < 2
    assert b"private" not in stored
    header = read_header(io.BytesIO(content))
    assert header.shape[:: -1 if header.orientation >= 5 else 1] == upright.shape[:2]


def test_a_tag_that_the_header_does_not_see_turns_nothing():
    content = saved(PHOTO, "PNG")
    content = content[:-12] + chunk(b"eXIf", tags(3).tobytes()[6:]) + content[-12:]
    assert read_header(io.BytesIO(content)).orientation == 1
    assert (decode_photo(content) == PHOTO).all()


def test_a_stray_tag_does_not_stop_a_photo_from_turning():
    exif = tags(6).tobytes().replace(b"\x01\x3b", b"\x01\x00")  # text, in the tag for the width
    assert decode_photo(saved(PHOTO, "JPEG", exif=exif)).shape == (48, 32, 3)


def test_an_upright_jpeg_keeps_its_pixels():
    content = saved(PHOTO, "JPEG", exif=tags(1), comment="private") + b"private trailer"
    assert b"private" not in clean_photo(content)
    assert (decode_photo(clean_photo(content)) == decode_photo(content)).all()


def test_deep_photos_are_scaled_and_hidden_pixels_stay_hidden():
    assert (decode_photo(saved(PHOTO[..., 0].astype(np.uint16) * 257, "PNG")) == PHOTO).all()
    assert (decode_photo(saved(PHOTO[..., 0] / np.float32(255), "TIFF")) == PHOTO).all()
    assert (decode_photo(saved(np.dstack([PHOTO, 0 * PHOTO[..., 0]]), "PNG")) == 255).all()


def test_shrinking_keeps_the_upright_shape():
    assert decode_photo(saved(PHOTO, "JPEG", exif=tags(6)), 12).shape == (12, 8, 3)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [11_000, 100_000])
@pytest.mark.parametrize("read", [decode_photo, decode_mask, lambda content: read_header(io.BytesIO(content))])
def test_an_oversized_picture_is_refused_from_its_header(side, read):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    with pytest.raises(Unusable, match="over the limit of 120 megapixels"):
        read(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"") + chunk(b"IEND", b""))


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_photo_that_was_cut_short_is_noticed_from_its_header(format):
    with pytest.raises(Unusable, match="truncated"):
        read_header(io.BytesIO(saved(PHOTO, format)[:-40]))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=400)
@given(
    st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF"]),
    st.sampled_from([1, 6]),
    st.dictionaries(st.integers(0, 250), st.integers(0, 255), max_size=3),
)
def test_a_damaged_photo_is_stored_as_its_header_says_or_refused(format, orientation, damage):
    content = bytearray(saved(PHOTO, format, exif=tags(orientation)))
    for at, value in damage.items():
        content[at % len(content)] = value
    with suppress(Unusable):
        header = read_header(io.BytesIO(content))
        stored = Image.open(io.BytesIO(clean_photo(bytes(content))))
        assert header.shape[:: -1 if header.orientation >= 5 else 1] == stored.size[::-1]

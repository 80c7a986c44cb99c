import io
import re
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from detecture.miner.imaging import jpeg
from detecture.miner.imaging.photos import clean_photo, decode_photo, read_header
from detecture.miner.imaging.rejection import Unusable

SECRET = b"Secret: 12 Elm Road"
FORMS = {
    "baseline": {},
    "optimised": {"optimize": True, "subsampling": 0, "quality": 100},
    "restarts": {"restart_marker_blocks": 2, "subsampling": 1},
    "progressive": {"progressive": True, "quality": 95},
    "progressive restarts": {"progressive": True, "restart_marker_rows": 1},
    "RGB": {"keep_rgb": True},
}
each_form = pytest.mark.parametrize("form", FORMS)


def plain(form="baseline", shape=(37, 53), seed=0, **options):
    pixels = np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)
    pixels[: shape[0] // 2] = 90  # flat blocks, which progressive scans pass over in runs
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", **FORMS[form], **options)
    return file.getvalue()


def segment(marker, body):
    return struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body


@settings(max_examples=60)
@given(st.sampled_from(list(FORMS)), st.integers(1, 70), st.integers(1, 70), st.integers(0, 9))
def test_a_file_with_nothing_to_hide_keeps_every_byte(form, height, width, seed):
    assert jpeg.without_metadata(content := plain(form, (height, width), seed)) == content


@each_form
def test_nothing_stays_that_is_put_before_any_marker(form):
    content = plain(form)
    hidden = [SECRET, segment(0xFE, SECRET), segment(0xE2, b"ICC_PROFILE\0\1\1" + SECRET), segment(0xEB, SECRET)]
    hidden += [segment(0xDB, b"\3" + SECRET.ljust(64))]  # a table that no component uses
    for marker in re.finditer(rb"\xff[\xc0-\xd7\xd9-\xef]", content):
        is_restart = 0xD0 <= marker[0][1] <= 0xD7
        for extra in hidden[:1] if is_restart else hidden:
            assert clean_photo(content[: marker.start()] + extra + content[marker.start() :]) == content


def test_thumbnails_and_the_tails_of_needed_segments_go():
    content = plain()
    with_thumbnail = content[:2] + segment(0xE0, content[6:18] + b"\6\1" + SECRET) + content[20:]
    assert clean_photo(with_thumbnail) == content
    content = plain("RGB")
    assert clean_photo(content[:2] + segment(0xEE, content[6:18] + SECRET) + content[18:]) == content


@each_form
@pytest.mark.parametrize(
    "trailer", [bytes(200), b"ftypmp42" + np.random.default_rng(0).bytes(3000), plain(seed=1)], ids=len
)
@pytest.mark.parametrize("marked", [True, False])
def test_a_trailer_goes_whether_or_not_the_end_is_marked(form, trailer, marked):
    content = plain(form)
    with_trailer = content[: None if marked else -2] + SECRET + trailer
    assert read_header(io.BytesIO(with_trailer)) == ((37, 53), 1)
    assert clean_photo(with_trailer) == content
    assert (decode_photo(with_trailer) == decode_photo(content)).all()


def test_a_turned_photo_with_a_film_and_no_end_marker_is_upright():
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    content = plain(exif=exif)
    assert (decode_photo(content[:-2] + b"\0\xff\xc3\0\0" + SECRET) == decode_photo(content)).all()


def test_a_trailer_costs_no_decoding(monkeypatch):
    contents = [plain(**options) + bytes(size) for options in ({}, {"xmp": b"<x/>"}) for size in (1, 50_000)]
    monkeypatch.setattr(jpeg, "without_metadata", None)
    assert {read_header(io.BytesIO(content)).shape for content in contents} == {(37, 53)}


@each_form
def test_a_file_that_is_cut_short_is_refused(form):
    for read in (clean_photo, lambda content: read_header(io.BytesIO(content))):
        with pytest.raises(Unusable, match="truncated"):
            read(plain(form)[:-30])


@settings(max_examples=600)
@given(st.sampled_from(list(FORMS)), st.dictionaries(st.integers(2, 900), st.integers(0, 255), min_size=1, max_size=2))
def test_whatever_is_kept_of_a_damaged_file_can_be_decoded(form, damage):
    content = bytearray(plain(form, (20, 20)))
    for at, value in damage.items():
        content[at % len(content)] = value
    if bare := jpeg.without_metadata(bytes(content)):
        Image.open(io.BytesIO(bare)).load()

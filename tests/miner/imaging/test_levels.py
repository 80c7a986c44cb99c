import io
from functools import partial

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import ExifTags, Image

from detecture.miner.imaging.photos import clean_photo, decode_photo, read_header
from detecture.miner.imaging.rejection import Unusable
from detecture.miner.imaging.sets import levels_of_set

PHOTO = np.random.default_rng(0).integers(5, 230, (48, 64, 3)).astype(np.uint8)
GREY = PHOTO[..., 0]
INFRARED = np.random.default_rng(1).integers(0, 256, (48, 64, 1)).astype(np.uint8)


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def png(values):
    return bytes(imagecodecs.png_encode(np.ascontiguousarray(values)))


def ppm(values):
    return b"P%d 64 48 65535\n" % (3 + values.ndim) + values.astype(">u2").tobytes()


def error(content, expected=PHOTO, **options):
    assert read_header(io.BytesIO(content)).upright_shape == expected.shape[:2]
    return np.abs(decode_photo(content, **options) - np.atleast_3d(expected).astype(int))


@pytest.mark.parametrize("bits", [8, 10, 11, 12, 13, 14, 16])
@pytest.mark.parametrize(
    "write", [png, ppm, tiff, lambda values: tiff(values.astype(np.int32), photometric=values.ndim - 1)]
)
@pytest.mark.parametrize("photo", [PHOTO, GREY], ids=["colour", "grey"])
def test_any_number_of_bits_in_a_wider_file(bits, write, photo):
    values = photo.astype(np.uint16) << bits - 8
    assert error(write(values), photo).max() <= 1
    values[3, 3], values[:, :20] = 60_000, 65_535  # a hot pixel, and no data
    assert error(write(values), photo)[:, 20:].max() <= 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("white", [1, 255, 4095, 1 / 1024])
@pytest.mark.parametrize("odd", [1.02, 40, 3e38, -9999, np.nan, np.inf, -np.inf])
def test_floats_with_an_odd_pixel(white, odd):
    values = GREY * np.float32(white / 255)
    values[0, 0] = odd * white if abs(odd) < 100 else odd
    assert error(tiff(values), GREY)[1:].max() <= 1


def test_no_data_is_black_and_sets_no_level():
    values = GREY / np.float32(255)
    values[:20], values[20:30] = 9999, np.nan
    shown = decode_photo(tiff(values, extratags=[(42113, "s", 0, "9999", True)]))
    assert not shown[:30].any() and (shown[30:, :, 0] == GREY[30:]).all()
    assert error(tiff(GREY / 127.5 - 1), GREY).max() == 0


@pytest.mark.parametrize(
    "content",
    [
        tiff(PHOTO / 255, photometric="rgb"),
        tiff((PHOTO / 255).astype(np.float16), photometric="rgb", compression="zlib", tile=(16, 16)),
        tiff(PHOTO.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", bigtiff=True),
        tiff(PHOTO.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"}),
        tiff(np.dstack([PHOTO, PHOTO]).astype(np.uint16) * 16, photometric="minisblack", planarconfig="contig"),
        tiff(np.dstack([PHOTO, INFRARED, INFRARED])),
        tiff(np.dstack([PHOTO, INFRARED]), photometric="rgb", extrasamples=["unassalpha"]),
        tiff(np.dstack([PHOTO, INFRARED]).astype(np.uint16) * 16, photometric="rgb", byteorder=">"),
        tiff(np.rot90(PHOTO) / 255, photometric="rgb", extratags=[(274, "H", 1, 6, True)]),
    ],
    ids=len,
)
def test_tiffs_of_any_type_and_any_bands(content):
    assert error(content).max() <= 1


def test_a_true_alpha_hides_and_min_is_white_is_shown_so():
    alpha = np.where(np.arange(64) < 40, 0, 65_535).astype(np.uint16)[None].repeat(48, 0)
    for write in (png, partial(tiff, photometric="rgb")):
        shown = decode_photo(write(np.dstack([PHOTO * np.uint16(257), alpha])))
        assert (shown[:, :40] == 255).all() and (shown[:, 40:] == PHOTO[:, 40:]).all()
    assert error(tiff(255 - GREY, photometric="miniswhite"), GREY).max() == 0


@pytest.mark.parametrize("scale", [np.uint16(16), np.float32(1 / 255), np.float32(16)])
def test_a_dark_frame_among_bright_ones_stays_dark(scale):
    photos = [GREY // 12, GREY // 100, GREY]
    contents = [*(tiff(photo * scale) for photo in photos), png(PHOTO), b"damaged"]
    levels = levels_of_set([partial(io.BytesIO, content) for content in contents])
    assert levels[3:] == [None, None]
    for content, photo, of_set in zip(contents, photos, levels, strict=False):
        assert error(content, photo, of_set=of_set).max() <= 1


def test_heic_is_read_upright_and_stored_without_its_tags():
    photo = PHOTO[::16, ::16].repeat(32, 0).repeat(32, 1)
    (exif := Image.Exif())[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "private"
    pillow_heif.from_pillow(Image.fromarray(np.rot90(photo))).save(
        file := io.BytesIO(), exif=exif.tobytes(), quality=95
    )
    assert error(file.getvalue(), photo).mean() < 4
    assert b"private" in file.getvalue() and b"private" not in clean_photo(file.getvalue())


@pytest.mark.parametrize(
    "content, cause",
    [
        (tiff(GREY)[:-100], "TIFF cannot be read: it is cut short"),
        (tiff(GREY.astype(np.complex64)), "type complex64"),
        (
            tiff(
                iter([b"x"]),
                shape=(10_000, 10_000, 3),
                dtype="f4",
                photometric="rgb",
                compression=8,
                rowsperstrip=10_000,
            ),
            "1 GiB",
        ),
        (b"\0\0\0\x18ftypheic" + bytes(99), "HEIC file is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause_from_the_header(content, cause):
    with pytest.raises(Unusable, match=cause):
        read_header(io.BytesIO(content))


@pytest.mark.parametrize(
    "mode, compression",
    [
        ("1", "group4"),
        ("1", "group3"),
        ("1", "raw"),
        ("L", "packbits"),
        ("LA", "tiff_lzw"),
        ("RGB", "jpeg"),
        ("CMYK", "raw"),
        ("P", "raw"),
        ("YCbCr", "jpeg"),
    ],
)
def test_ordinary_tiffs_look_as_pillow_shows_them(mode, compression):
    Image.fromarray(PHOTO).convert(mode).save(file := io.BytesIO(), "TIFF", compression=compression)
    assert error(file.getvalue(), np.asarray(Image.open(file).convert("RGB"))).max() <= 1

import io
from contextlib import suppress

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from detecture.miner.classes import ClassInfo, ClassTable, Kind
from detecture.miner.imaging.legend import Legend, ids_of_colours
from detecture.miner.imaging.mask_colours import decode_classes
from detecture.miner.imaging.masks import align, decode_mask
from detecture.miner.imaging.photos import Header
from detecture.miner.imaging.rejection import Unusable

MASK = np.arange(24, dtype=np.uint8).reshape(4, 6)
TABLE = ClassTable([ClassInfo(id_, None, Kind.TEXTURE, (id_, 9, 9)) for id_ in range(24)])


def saved(picture, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(file, format, **options)
    return file.getvalue()


def paletted(indices, palette):
    image = Image.fromarray(np.array(indices, np.uint8))
    image.putpalette(palette)
    return saved(image)


@pytest.mark.parametrize(
    "content, cause",
    [
        (saved(MASK, "JPEG"), "lossy JPEG"),
        (saved(MASK, "WEBP"), "lossy WEBP"),
        (saved(MASK, "TIFF", compression="jpeg"), "lossy TIFF"),
        (saved(MASK.astype(np.float32) / 2, "TIFF"), "whole numbers"),
        (saved(MASK.astype(np.int32) * 10_000, "TIFF"), "whole numbers"),
        (imagecodecs.png_encode(np.dstack([MASK] * 3).astype(np.uint16)), "must have one channel"),
        (saved(np.dstack([0 * MASK] * 3 + [MASK])), "only its alpha channel"),
        (saved(np.dstack([MASK, MASK, 0 * MASK + 7])), "no class has the colour #000007"),
        (paletted([[0, 1]], [5, 9, 9, 1, 2, 3]), "no class has the colour #010203"),
        (paletted([[0, 1]], [3, 3, 3, 8, 8, 8]), "both its palette's indices and its greys"),
        (saved(MASK)[:-20], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mask_that_would_be_misread_is_refused(content, cause):
    with pytest.raises(Unusable, match=cause):
        decode_classes(bytes(content), TABLE)


def test_plain_forms_need_no_table():
    assert decode_mask(saved(MASK > 11)).tolist() == (MASK > 11).tolist()
    assert decode_mask(saved(np.dstack([MASK] * 3))).tolist() == MASK.tolist()
    assert decode_mask(saved((MASK * 1000.0).astype(">u2"), "TIFF")).max() == 23_000


@settings(max_examples=100)
@given(st.integers(1, 9), st.integers(1, 40), st.integers(1, 30), st.integers(0, 99))
def test_colours_are_looked_up_at_any_size_and_run_length(height, width, run, seed):
    random = np.random.default_rng(seed)
    colours = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [255, 255, 255]], np.uint8)
    ids = random.integers(0, 5, height * width).repeat(run)[: height * width].reshape(height, width)
    legend = Legend.of({0: 0, 1: 1000, 256: 2000, 65_536: 3000, 0xFFFFFF: 4000})
    assert (ids_of_colours(colours[ids], legend) == 1000 * ids).all()


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_a_mask_on_the_stored_pixels_turns_as_the_photo_does(orientation):
    image = Image.fromarray(MASK)
    image.getexif()[ExifTags.Base.Orientation] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image))
    for mask in (MASK, upright, MASK.repeat(3, 0).repeat(3, 1)):
        assert align(mask, Header((4, 6), orientation)).tolist() == upright.tolist()


@pytest.mark.parametrize(
    "mask, photo, reason",
    [
        ((300, 400), Header((400, 300), 1), "size_mismatch"),
        ((304, 400), Header((300, 400), 1), "size_mismatch"),
        ((300, 400), Header((300, 400), 3), "ambiguous_rotation"),
        ((300, 300), Header((300, 300), 6), "ambiguous_rotation"),
    ],
)
def test_a_mask_that_does_not_plainly_fit_is_refused(mask, photo, reason):
    with pytest.raises(Unusable) as refusal:
        align(np.zeros(mask, np.uint8), photo)
    assert refusal.value.reason == reason


def test_scaling_allows_for_rounding_and_invents_no_class():
    scaled = align(np.array([[1, 60_000]], np.uint16).repeat(341, 0).repeat(256, 1), Header((1000, 1500), 1))
    assert (scaled.shape, np.unique(scaled).tolist()) == ((1000, 1500), [1, 60_000])


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=400)
@given(
    st.sampled_from(["PNG", "TIFF", "BMP", "GIF", "PPM"]),
    st.sampled_from(["L", "P", "RGB"]),
    st.dictionaries(st.integers(0, 150), st.integers(0, 255), max_size=3),
)
def test_a_damaged_file_gives_ids_or_a_reason(format, mode, damage):
    content = bytearray(saved(Image.fromarray(MASK).convert("L" if format == "PPM" else mode), format))
    for at, value in damage.items():
        content[at % len(content)] = value
    with suppress(Unusable):
        ids = decode_classes(bytes(content), TABLE)
        assert ids.ndim == 2 and ids.dtype in (np.uint8, np.uint16)

import io
from itertools import permutations

import numpy as np
import pytest
import tifffile
from PIL import Image

from detecture.miner.classes import ClassInfo, ClassTable, Kind
from detecture.miner.imaging.mask_colours import decode_classes, painted
from detecture.miner.imaging.masks import decode_mask
from detecture.miner.imaging.rejection import Unusable

IDS = np.array([[1, 1, 2, 3], [1, 2, 2, 3]], np.uint8)
COLOURS = np.array([[0, 0, 0], [200, 0, 0], [0, 200, 0], [0, 0, 200], [9, 99, 9]], np.uint8)
HOLE = np.arange(8).reshape(2, 4) % 4 == 3  # all of class 3


def table(colours=None, ids=range(4)):
    return ClassTable(ClassInfo(id_, None, Kind.TEXTURE, colours and tuple(colours[id_])) for id_ in ids)


def saved(pixels, format="PNG", palette=None, **options):
    file = io.BytesIO()
    if format in ("npy", "npz", "tifffile"):
        {"npy": np.save, "npz": np.savez_compressed, "tifffile": tifffile.imwrite}[format](file, pixels, **options)
        return file.getvalue()
    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(np.asarray(palette, np.uint8).tobytes())
    image.save(file, format, **options)
    return file.getvalue()


@pytest.mark.parametrize("format", ["npy", "npz", "tifffile"])
@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"])
def test_numbers_of_any_type(format, dtype):
    for values in (IDS, np.asfortranarray(IDS), IDS[..., None], IDS if format == "tifffile" else IDS[None]):
        ids = decode_mask(saved(values.astype(dtype), format))
        assert ids.tolist() == IDS.tolist() and ids.dtype in (np.uint8, np.uint16) and ids.flags.c_contiguous


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [
        *(
            saved(np.where(HOLE, fill, IDS.astype(fill.dtype)), "npy")
            for fill in (np.int8(-1), np.int32(-9999), np.uint32(2**32 - 1))
        ),
        *(saved(np.where(HOLE, fill, IDS).astype("f4"), "tifffile") for fill in (np.nan, -3.4e38, 3.4e38)),
        saved(np.where(HOLE, 200, IDS), "tifffile", extratags=[(42113, "s", 0, "200", True)]),
        saved(np.where(HOLE, 99_999, IDS.astype("i4")), "tifffile", extratags=[(42113, "s", 0, "99999", True)]),
        saved(np.dstack([COLOURS[IDS + HOLE], ~HOLE * np.uint8(128)])),
        saved(np.dstack([COLOURS[IDS], ~HOLE * np.uint8(255)]), "TIFF"),
        saved(np.dstack([IDS, ~HOLE * np.uint8(255)])),
        saved(IDS, transparency=3),
        saved(IDS.astype(np.uint16), transparency=3),
        saved(COLOURS[IDS], transparency=(0, 0, 200)),
        saved(IDS, palette=COLOURS, transparency=b"\xff\xff\x80\0"),
        saved(IDS, palette=COLOURS.tolist() + [[7, 7, 8]] * 99, transparency=3),
        saved(IDS, "GIF", palette=COLOURS, transparency=3),
    ],
    ids=len,
)
def test_pixels_with_no_label_are_void(content):
    classes = table(COLOURS.tolist())
    ids = decode_classes(content, classes)
    assert (ids[~HOLE] == IDS[~HOLE]).all() and (classes.kinds[ids[HOLE]] == Kind.VOID).all()


def test_a_listed_class_is_no_no_data_value_and_min_is_white_changes_no_id():
    assert (decode_classes(saved(IDS, "tifffile", extratags=[(42113, "s", 0, "3", True)]), table()) == IDS).all()
    for values in (IDS, HOLE, IDS.astype(np.uint16)):
        assert (decode_classes(saved(values, "tifffile", photometric="miniswhite"), table()) == values).all()


@pytest.mark.parametrize("greys", [(0, 2, 1, 3), (255, 0, 128, 64), (9, 3, 1, 2)])
def test_greys_mean_the_same_however_they_are_stored(greys):
    classes, shown = table([(grey,) * 3 for grey in greys]), np.array(greys, np.uint8)[IDS]
    order = np.array(greys[::-1])[:, None].repeat(3, 1)
    for content in (
        saved(shown),
        saved(np.dstack([shown] * 3)),
        saved(shown, "BMP"),
        saved(shown.astype(np.int64), "npy"),
        saved(3 - IDS, palette=order),
    ):
        assert decode_classes(content, classes).tolist() == IDS.tolist()


def test_one_bit_masks_go_by_the_table():
    assert (decode_classes(saved(HOLE), table([(255,) * 3, (0,) * 3], ids=(0, 1))) == ~HOLE).all()
    assert (decode_classes(saved(HOLE), table(ids=(0, 255))) == 255 * HOLE).all()
    assert (decode_classes(saved(HOLE), table(ids=(0, 1, 255))) == HOLE).all()


@pytest.mark.parametrize("format", ["PNG", "GIF", "TIFF", "BMP"])
def test_palettes_in_any_order_agree_with_or_without_colours_in_the_table(format):
    usual = COLOURS[:4].tobytes()
    for classes in (table(COLOURS.tolist()), painted(table(), [COLOURS[3::-1].tobytes(), usual, usual])):
        for order in map(np.array, permutations(range(4))):
            content = saved(np.argsort(order).astype(np.uint8)[IDS], format, COLOURS[order])
            assert decode_classes(content, classes).tolist() == IDS.tolist()
        with pytest.raises(Unusable, match="no class has the colour #096309"):
            decode_classes(saved(IDS, format, COLOURS[[0, 1, 2, 4]]), classes)


@pytest.mark.parametrize(
    "content, cause",
    [
        (saved(np.array([[{}]]), "npy"), "holds object"),
        (saved(np.eye(5)[IDS], "npy"), "5 bands"),
        (saved(IDS, "npy")[:-3], "cannot be read"),
        (saved(IDS, "npy").replace(b"(2, 4), }" + b" " * 10, b"(200000, 400000), }"), "over the limit"),
        (saved(IDS / 2, "npy"), "whole numbers from 0 to 65535, not 0.5"),
        (saved(np.dstack([COLOURS[IDS], 0 * IDS])), "wholly transparent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(Unusable, match=cause):
        decode_classes(content, table())

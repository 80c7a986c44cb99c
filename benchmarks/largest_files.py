"""The memory that decoding takes at the limit of 120 megapixels, for the forms of file that need most."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile
from PIL import ExifTags, Image

from benchmarks.measure import report, run_benchmark, scratch, timed

WIDTH, HEIGHT = 12_000, 10_000
READ = """
import sys
from detecture.miner.classes import ClassInfo, ClassTable, Kind
from detecture.miner.imaging.mask_colours import decode_classes
from detecture.miner.imaging.photos import clean_photo
table = ClassTable([ClassInfo(1, None, Kind.TEXTURE, (9, 8, 7))])
data = open(sys.argv[1], "rb").read()
decode_classes(data, table) if "mask" in sys.argv[1] else clean_photo(data)
"""


def turned(mode: str, colour: tuple[int, ...], **options: object) -> Callable[[Path], None]:
    """With an EXIF rotation, which costs a copy, and one transparent pixel if it can have any."""

    def write(path: Path) -> None:
        image, exif = Image.new(mode, (WIDTH, HEIGHT), colour), Image.Exif()
        image.putpixel((0, 0), (0,) * len(colour))
        exif[ExifTags.Base.Orientation] = 6
        image.save(path, exif=exif, **options)

    return write


def filled(dtype: str, *values: float) -> np.ndarray:
    return np.broadcast_to(np.array(values, dtype), (HEIGHT, WIDTH, len(values)))


FORMS: dict[str, Callable[[Path], object]] = {
    "photo, CMYK.jpg": turned("CMYK", (9, 8, 7, 6)),
    "photo, RGBA.png": turned("RGBA", (9, 8, 7, 255), compress_level=1),
    "photo, RGBA.webp": turned("RGBA", (9, 8, 7, 255), lossless=True, method=0, quality=0),
    "photo, 16-bit RGBA.tif": lambda path: tifffile.imwrite(
        path, filled("u2", 900, 800, 700, 65_535), photometric="rgb"
    ),
    "mask, RGBA.png": turned("RGBA", (9, 8, 7, 255), compress_level=1),
    "mask, float64.npy": lambda path: np.save(path, np.where(np.arange(WIDTH) > 0, filled("f8", 1)[..., 0], np.nan)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the forms with this in their names")
    word = parser.parse_args().word
    for name, write in FORMS.items():
        if word in name:
            with scratch() as folder:
                write(folder / name)
                report(name, timed(sys.executable, "-c", READ, name, cwd=folder).megabytes, "MB", most=3000)


if __name__ == "__main__":
    run_benchmark(main)

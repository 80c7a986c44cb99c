"""What each source costs: TextureSAM's corpus at full size, each form of mask by the pixel, and extreme files."""

import argparse
import json
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import datasets
import numpy as np
from PIL import Image

from benchmarks.measure import DATA, MINER, report, run_benchmark, scratch, timed
from detecture.miner.classes.ade20k import ade20k_classes
from detecture.miner.imaging.mask_files import MaskPixels, read_mask
from detecture.miner.runs.corpus_maker import CorpusMaker
from detecture.miner.sources import list_source
from detecture.miner.stages.recipe import load_recipe
from detecture.miner.stages.regions import find_regions
from tests.support import score_mask

Pair = tuple[Path, Path]  # a photo and its mask
DECODERS = "imaging.masks", "imaging.mask_colours", "sources.coco.masks"  # the modules that decode masks
NAMES = {id_: info.name for id_, info in ade20k_classes().by_id.items()}
COLOURS = np.array([(id_, 7 * id_ % 256, 3 * id_ % 256) for id_ in NAMES], np.uint8)


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def save(path: Path, picture: np.ndarray | Image.Image) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    (Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture).save(path, compress_level=1)


def write_table(path: Path) -> Path:
    rows = [f"{id_},{name},#{COLOURS[id_].tobytes().hex()}" for id_, name in NAMES.items()]
    path.write_text("\n".join(["id,name,colour", *rows]))
    return path


def textured(folder: Path, pairs: list[Pair], images: int, annotator: str) -> None:
    """Each mask has eleven variants, which are links to its photo."""
    for number in range(images // 11):
        (photo, mask), stem = pairs[number % len(pairs)], f"ADE_train_{number + 1:08d}"
        link(folder / f"ADEChallengeData2016/annotations/training/{stem}.png", mask)
        for degree in range(11):
            link(folder / f"variants/images_flat/{stem}_textured_degree{degree / 10}.jpg", photo)
    command = MINER, "mine", "textured-ade20k", "--root", "variants", "--json"
    cost = timed(*command, "--annotator", annotator, cwd=folder)
    counts = json.loads(cost.output)["counts"]
    print(f"textured-ade20k: {counts['read']:,} images read, {counts['accepted']:,} accepted; annotator {annotator}")
    report("  time", cost.seconds, "s", most=300)
    report("  largest process", cost.megabytes, "MB", most=1000)


def forms(folder: Path, pairs: list[Pair]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """The same masks for every source that reads PNG files: a title, the source and its options."""
    segments = []
    for number, (photo, path) in enumerate(pairs):
        mask, stem = np.asarray(Image.open(path)), f"{number:012d}"
        palette = Image.fromarray(mask)
        palette.putpalette(COLOURS.tobytes())
        for name in ("images/validation/", "full/", "panoptic/photos/"):
            link(folder / f"{name}{stem}.jpg", photo)
        pictures = {"annotations/validation": mask, "palette": palette, "16-bit": mask.astype(np.uint16)}
        pictures |= {"colour": COLOURS[mask], "panoptic/panoptic": np.dstack([mask, 0 * mask, 0 * mask])}
        for name, picture in pictures.items():
            save(folder / name / f"{stem}.png", picture)
        (folder / "trailers").mkdir(exist_ok=True)
        (folder / f"trailers/{stem}.jpg").write_bytes(photo.read_bytes() + bytes(2000))
        save(folder / f"full/{stem}_seg.png", np.dstack([0 * mask, mask, mask]))
        present = [id_ for id_ in np.unique(mask).tolist() if id_]
        objects = [{"name_ndx": id_, "name": NAMES[id_]} for id_ in present]
        (folder / f"full/{stem}.json").write_text(json.dumps({"annotation": {"object": objects}}))
        listed = [{"id": id_, "category_id": id_} for id_ in present]
        segments.append({"image_id": number, "file_name": f"{stem}.png", "segments_info": listed})
    images = [{"id": number, "file_name": f"{number:012d}.jpg"} for number in range(len(pairs))]
    categories = [{"id": id_, "name": name} for id_, name in NAMES.items() if id_]
    panoptic = {"images": images, "categories": categories, "annotations": segments}
    (folder / "panoptic/panoptic.json").write_text(json.dumps(panoptic))
    columns = {"image": [photo.read_bytes() for photo, _ in pairs], "mask": [mask.read_bytes() for _, mask in pairs]}
    datasets.disable_progress_bars()
    datasets.Dataset.from_dict(columns).save_to_disk(str(folder / "hf"))

    table, own = write_table(folder / "table.csv"), {"root": folder, "images": "images/validation"}
    yield "ade20k", "ade20k", {"root": folder}
    yield "folder, grey", "folder", own | {"masks": "annotations/validation", "classes": table}
    yield (
        "folder, trailers on the photos",
        "folder",
        own | {"images": "trailers", "masks": "annotations/validation", "classes": table},
    )
    for form in ("palette", "16-bit", "colour"):
        yield f"folder, {form}", "folder", own | {"masks": form, "classes": table}
    yield "coco, panoptic", "coco", {"root": folder / "panoptic"}
    yield "coco, pixel maps", "coco", own | {"masks": "annotations/validation"}
    yield "ade20k-full", "ade20k-full", {"root": folder / "full"}
    yield "hf", "hf", {"root": folder / "hf", "classes": table}


def beyond_decoding(source: str, options: dict[str, Any]) -> Callable[[], float]:
    """A function that scores a corpus, and gives its CPU seconds less those spent decoding PNG files."""
    recipe = load_recipe()
    corpus = list_source(source, recipe, **options)
    maker = CorpusMaker.of(corpus, partial(score_mask, classes=corpus.classes, recipe=recipe), recipe.accept, True)

    def measure() -> float:
        decoding = 0.0

        def decode(data: bytes) -> MaskPixels:
            nonlocal decoding
            started = time.process_time()
            pixels = read_mask(data)
            decoding += time.process_time() - started
            return pixels

        with ExitStack() as patches:
            for module in DECODERS:
                patches.enter_context(patch(f"detecture.miner.{module}.read_mask", decode))
            started = time.process_time()
            rows = [maker.make(item).row for item in corpus.items]
            seconds = time.process_time() - started
        assert all("score" in row for row in rows), source
        return seconds - decoding

    return measure


def by_the_pixel(folder: Path, pairs: list[Pair]) -> None:
    measures = {title: beyond_decoding(source, options) for title, source, options in forms(folder, pairs)}
    best = np.min([[measure() for measure in measures.values()] for _ in range(4)], axis=0)
    print(f"Time beyond decoding, over that of ade20k ({1000 * best[0] / len(pairs):.2f} ms a mask)")
    for title, seconds in list(zip(measures, best, strict=True))[1:]:
        report(f"  {title}", seconds / best[0], most=1.2 if "trailers" in title else 2)


def cost_of(root: Path, table: Path) -> np.ndarray:
    """CPU seconds and peak bytes allocated to score a folder and make its label maps."""
    recipe = load_recipe(threshold=0)
    corpus = list_source("folder", recipe, root=root, classes=table)
    tracemalloc.start()
    started = time.process_time()
    for item in corpus.items:
        assert item.mask
        find_regions(item.mask.read(), corpus.classes, recipe).label_map()
    cost = np.array([time.process_time() - started, tracemalloc.get_traced_memory()[1]])
    tracemalloc.stop()
    return cost


def extremes(folder: Path, real: Path, megapixels: float) -> None:
    """From a quarter of the pixels to all, a linear cost grows four times, and a quadratic one sixteen."""
    table, scene = write_table(folder / "table.csv"), Image.open(real)
    masks = {
        "A real mask": (megapixels, lambda side: np.asarray(scene.resize((side, side), Image.Resampling.NEAREST))),
        "Pure noise": (megapixels / 4, lambda side: np.random.default_rng(0).integers(1, 151, (side, side), np.uint8)),
    }
    for (name, (most, make)), form in product(masks.items(), ("grey", "colour")):
        costs = []
        for size in (0.01, most / 4, most):  # the first only warms up
            mask, root = make(round(1000 * size**0.5)), folder / f"{name} {form} {size}"
            save(root / "masks/a.png", mask if form == "grey" else COLOURS[mask])
            save(root / "images/a.png", Image.new("1", mask.shape))
            costs.append(np.min([cost_of(root, table) for _ in range(3)], axis=0))
        print(f"{name}, {form}, {most:g} megapixels: {costs[2][0]:.2f} s, {costs[2][1] / 2**20:.0f} MB")
        report("  time, for four times the pixels", costs[2][0] / costs[1][0], most=8)
        report("  memory, for four times the pixels", costs[2][1] / costs[1][1], most=4.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="textured, pixels or extremes (default: all)")
    parser.add_argument("--ade20k", type=Path, default=DATA / "ade20k", help="ADEChallengeData2016's folder")
    parser.add_argument("--images", type=int, default=222_310, help="in TextureSAM's layout")
    parser.add_argument("--megapixels", type=float, default=50, help="of the largest mask")
    parser.add_argument("--annotator", choices=("none", "measured"), default="none", help="for those images")
    options = parser.parse_args()
    root = options.ade20k.resolve()
    masks = sorted(root.glob("annotations/validation/*.png"))
    pairs = [(root / f"images/validation/{mask.stem}.jpg", mask) for mask in masks]
    parts: dict[str, Callable[[Path], None]] = {
        "pixels": lambda folder: by_the_pixel(folder, pairs[:: max(1, len(pairs) // 100)]),
        "extremes": lambda folder: extremes(folder, masks[0], options.megapixels),
        "textured": lambda folder: textured(folder, pairs, options.images, options.annotator),
    }
    for name in options.parts or parts:
        with scratch() as folder:
            parts[name](folder)


if __name__ == "__main__":
    run_benchmark(main)

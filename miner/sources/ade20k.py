"""ADE20K's scene-parsing release, ADEChallengeData2016: 150 classes, with 0 as void."""

import hashlib
import re
from pathlib import Path

from detecture.data_cards import TERMS
from detecture.miner.classes import ClassTable
from detecture.miner.classes.ade20k import ade20k_classes
from detecture.miner.classes.choice import choose_classes
from detecture.miner.imaging.photos import SUFFIXES
from detecture.miner.stages.recipe import Recipe
from detecture.miner.support.cache import cache_folder
from detecture.miner.support.progress import say
from detecture.schemas import DetectureError

from .corpus import Corpus, keyed, pair
from .tree import Tree

URL = "https://data.csail.mit.edu/places/ADEchallenge/ADEChallengeData2016.zip"
SIZE = 967_382_037
SHA256 = "7ff1be44964418441f542a7cc1e1a650e7dc0fc275f5d23252bc9bbdbc977b29"
FOLDERS = {"train": "training", "val": "validation"}
OFFICIAL_STEM = re.compile(r"ADE_(train|val)_\d{8}")


def open_corpus(
    recipe: Recipe, root: str | Path | None = None, split: str = "val", classes: str | Path | None = None
) -> Corpus:
    """`root` is the unpacked folder, its parent or the zip. Without one, the official zip is downloaded."""
    split = split_name(split)
    tree = Tree(root or _official_zip())
    top = find_top(tree)
    photos, masks = (f"{top}{part}/{FOLDERS[split]}" for part in ("images", "annotations"))
    items = pair(keyed(tree.files(photos, SUFFIXES), photos), keyed(tree.files(masks, SUFFIXES), masks))
    if not items:
        raise DetectureError(f"{tree.path} has no {split} split: {photos} and {masks} are missing or empty.")
    table, public = class_table(recipe, classes), _is_official_zip(tree)
    return Corpus(items, table, split, tree.path, public, layout=f"ADE20K's layout, split {split}")


def _is_official_zip(tree: Tree) -> bool:
    """People copy the layout and the file names for their own photos, so only the content is proof."""
    if not tree.zipped or tree.path.stat().st_size != SIZE:
        return False
    with tree.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256


def class_table(recipe: Recipe, classes: str | Path | None) -> ClassTable:
    return choose_classes(ade20k_classes(recipe.class_kinds).by_id.values(), classes)


def split_name(split: str) -> str:
    for name, folder in FOLDERS.items():
        if split.lower() in (name, folder):
            return name
    raise DetectureError(f"ADE20K has no split called {split}. Choose train or val.")


def find_top(tree: Tree) -> str:
    """The prefix of the one folder that holds `annotations/training` or `annotations/validation`."""
    tops = ["", *(f"{child}/" for child in tree.children())]
    found = [top for top in tops if set(FOLDERS.values()) & set(tree.children(f"{top}annotations"))]
    if not found:
        raise DetectureError(
            f"{tree.path} is not ADEChallengeData2016: it has no annotations/training or annotations/validation. "
            "Give --root the unpacked folder, its parent or the zip. For the release with _seg.png files, "
            "the source is ade20k-full."
        )
    for usual in ("", "ADEChallengeData2016/"):
        if usual in found:
            return usual
    if len(found) > 1:
        raise DetectureError(f"{tree.path} holds several copies of ADE20K ({', '.join(found)}). Give --root one.")
    return found[0]


def cached_zip() -> Path:
    return cache_folder() / "ade20k" / "ADEChallengeData2016.zip"


def _official_zip() -> Path:
    from .files.download import download

    path = cached_zip()
    say(f"ADE20K's terms: {TERMS['ade20k'].terms}")
    if not path.exists():
        say(f"Downloading {SIZE / 1e6:.0f} MB from {URL} into {path.parent}. If you have a copy, pass it as --root.")
        download(URL, path, SIZE, SHA256)
    return path

"""ADE20K's scene-parsing release, ADEChallengeData2016: 150 classes, with 0 as void."""

import re
import tomllib
from pathlib import Path

from detecture.data_cards import TERMS
from detecture.schemas import DetectureError

from ..cache import cache_folder
from ..classes import ClassInfo, ClassTable, Kind
from ..photos import SUFFIXES
from ..progress import say
from ..recipe import Recipe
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
    public = all(OFFICIAL_STEM.fullmatch(item.id) for item in items)
    return Corpus(items, class_table(recipe, classes), split, tree.path, public, "ade20k" if public else "own")


def class_table(recipe: Recipe, classes: str | Path | None) -> ClassTable:
    table = ade20k_classes(recipe.class_kinds)
    if classes is None:
        return table
    from ..class_choice import choose_classes

    return choose_classes(table.by_id.values(), classes)


def ade20k_classes(kinds: str = "paper") -> ClassTable:
    table = tomllib.loads(Path(__file__).with_name("ade20k_classes.toml").read_text("utf-8"))
    kind_of = {name: Kind[kind.upper()] for kind, names in table[kinds].items() for name in names}
    classes = [ClassInfo(id_, name, kind_of.get(name, Kind.OBJECT)) for id_, name in enumerate(table["names"], 1)]
    return ClassTable([ClassInfo(0, "void", Kind.VOID), *classes])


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
    from .download import download

    path = cached_zip()
    say(f"ADE20K's terms: {TERMS['ade20k'].terms}")
    if not path.exists():
        say(f"Downloading {SIZE / 1e6:.0f} MB from {URL} into {path.parent}. If you have a copy, pass it as --root.")
        download(URL, path, SIZE, SHA256)
    return path

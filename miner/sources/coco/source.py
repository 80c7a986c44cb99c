"""COCO's formats: panoptic, stuff and instance JSON, and COCO-Stuff's pixel maps."""

import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from detecture.miner.classes import MAX_CLASS_ID, ClassInfo, ClassTable, Kind
from detecture.miner.classes.choice import choose_classes
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.imaging.sets import spread
from detecture.miner.kinds import named_class
from detecture.miner.sources.corpus import Corpus, Item, Mask, MaskFile, clean_id, pair
from detecture.miner.sources.files.places import Place, locate, one_split, split_in
from detecture.miner.sources.files.splits import SPLIT, choose_split
from detecture.miner.sources.tree import File, Tree
from detecture.schemas import DetectureError

from .documents import ELSE, OTHER, CocoScene, read_scenes
from .masks import PanopticMask, PixelMap, Shape, ShapesMask

_NO_MASKS = re.compile(
    r"captions|keypoints|image_info|categories|id2label|^(run|detecture|metadata|info|classes)\.json"
)


def open_corpus(
    root: str | Path,
    split: str | None = None,
    classes: str | Path | None = None,
    images: str | Path | None = None,
    masks: str | Path | None = None,
    void: Sequence[int] = (),
    annotations: Sequence[str | Path] | str | Path = (),
) -> Corpus:
    """`root` is a folder or a zip. Without `annotations`, the split's JSON files in it are taken, or its pixel maps."""
    whole = Place(Tree(root))
    top = _top(whole)
    photo_place = locate(top, images) if images else None
    mask_place = locate(top, masks) if masks else None
    named = [annotations] if isinstance(annotations, str | Path) else annotations
    files = [_locate_file(top, path) for path in named] or _json_files(top)
    if not named and mask_place:
        files = [file for file in files if "panoptic" in file.name]
    if not files:
        return _pixel_maps(top, photo_place or top.find("images"), mask_place, split, classes, void)

    splits = {name for file in files if (name := _split_of(file))}
    spelt, split = choose_split(splits, split or (None if splits else split_in(photo_place)), top)
    if named:
        files = _with_things([file for file in files if _split_of(file) in (spelt, None)])
    else:  # a panoptic file holds both the things and the stuff
        files = [file for file in files if _split_of(file) == spelt]
        files = [file for file in files if "panoptic" in file.name] or files
    scenes, own = read_scenes(files)
    blank = MAX_CLASS_ID if 0 in own else 0
    table = choose_classes([*own.values(), named_class(blank, "unlabeled")], classes, void)

    pictures = []
    if any(scene.picture for scene in scenes.values()):
        pictures = (mask_place or _panoptic_folder(files[0])).files()
    taken = set(pictures)
    photos = [file for file in (photo_place or top).files() if file not in taken]
    items = _items(scenes, _Index(photos, spelt), _Index(pictures, spelt), table, blank)
    terms = "coco" if any(scene.official for scene in scenes.values()) else "own"
    settings = {"annotations": sorted(clean_id(PurePosixPath(file.name).name) for file in files)}
    layout = clean_id(f"COCO's JSON in {', '.join(file.name for file in files)}")
    return Corpus(items, table, split, whole.tree.path, terms=terms, settings=settings, layout=layout)


def holds_coco_json(whole: Place) -> bool:
    for file in spread(_json_files(_top(whole)), 8):
        with suppress(OSError), file.open() as opened:
            start = opened.read(1 << 20)
            if re.search(rb'"(images|annotations)"\s*:\s*\[', start) and b'"shapes"' not in start:
                return True
    return False


def _top(whole: Place) -> Place:
    return next((place for place in whole.wrapped() if _json_files(place) or place.find("annotations")), whole)


class _Index:
    """Finds a file by the name that a JSON file gives it. Names are only looked up, so none leads elsewhere."""

    def __init__(self, files: Sequence[File], split: str | None) -> None:
        self._files = defaultdict(list)
        for file in files:
            self._files[clean_id(file.name.rpartition("/")[2])].append(file)
        self._in_split = {file for file in files if split in file.name.split("/")}

    def find(self, name: str, has_namesake: bool = False) -> File | None:
        """Its folders may be those of another machine. They count if they match, or if only they tell it apart."""
        found = self._files.get(name.rpartition("/")[2], [])
        exact = [file for file in found if clean_id(f"/{file.name}").endswith(f"/{name.removeprefix('./')}")]
        if has_namesake or ("/" in name and exact):
            found = [file for file in exact if file in self._in_split] or exact
        elif self._in_split:
            found = [file for file in found if file in self._in_split]
        if len(found) > 1:
            names = " or ".join(file.name for file in found[:2])
            raise Unusable(Reason.AMBIGUOUS_PAIR, clean_id(f"{name} may be {names}; name the folder with --images"))
        return found[0] if found else None


def _items(scenes: dict[str, CocoScene], photos: _Index, pictures: _Index, table: ClassTable, blank: int) -> list[Item]:
    keys = {name: name.rpartition(".")[0] or name for name in scenes}
    paths, stems = Counter(keys.values()), Counter(key.rpartition("/")[2] for key in keys.values())
    items = []
    for name, scene in scenes.items():
        stem = keys[name].rpartition("/")[2]
        id_ = stem if stems[stem] == 1 else keys[name] if paths[keys[name]] == 1 else name
        try:
            if scene.fault:
                raise Unusable(Reason.UNREADABLE_MASK, clean_id(f"{name}: {scene.fault}"))
            if not (photo := photos.find(name, has_namesake=stems[stem] > 1)):
                raise Unusable(Reason.MISSING_PHOTO, f"{name} is not among the photos")
            items.append(Item(id_, photo, _mask(name, scene, pictures, table, blank)))
        except Unusable as problem:
            items.append(Item(id_, None, None, problem=problem))
    return sorted(items, key=lambda item: item.id)


def _mask(name: str, scene: CocoScene, pictures: _Index, table: ClassTable, blank: int) -> Mask | None:
    if scene.picture:
        if scene.shapes:
            raise DetectureError("A panoptic file holds both things and stuff. Give --annotations that file alone.")
        picture = pictures.find(scene.picture)
        return PanopticMask(picture, {0: blank} | scene.segments) if picture else None
    if not scene.height * scene.width:
        raise Unusable(Reason.UNREADABLE_MASK, clean_id(f"{name}: {scene.source} lacks its width or height"))
    shapes = (  # objects lie on stuff, and on the class that stands for all objects
        Shape(f"annotation {str(id_)[:40]}", of, int(table.kinds[of] == Kind.OBJECT and of != OTHER[0]), packed)
        for id_, of, packed in scene.shapes
    )
    return ShapesMask(f"{name}'s mask", scene.height, scene.width, tuple(shapes), blank)


def _json_files(top: Place) -> list[File]:
    """At the top, in annotations and in the splits' folders; or else in a folder such as labels."""
    usual = [top.below(name) for name in top.children() if name == "annotations" or SPLIT.fullmatch(name)]
    return _json_in([top, *usual]) or _json_in(list(filter(None, [top.find("annotations", "labels", "ann", "json")])))


def _json_in(folders: list[Place]) -> list[File]:
    return [
        folder.below(name).file()
        for folder in folders
        for name in folder.children()
        if name.lower().endswith(".json") and not _NO_MASKS.search(name)
    ]


def _locate_file(top: Place, option: str | Path) -> File:
    path = Path(option).expanduser()
    if not path.is_file() and (found := top.find(path.as_posix(), f"annotations/{path.as_posix()}")):
        return found.file()
    if not path.is_file():
        raise DetectureError(f"{option} is not a file. Give --annotations a COCO JSON file.")
    return Tree(path.parent).file(path.name)


def _with_things(files: list[File]) -> list[File]:
    """Beside a `stuff_` file, its `instances_` file, so that the objects count."""
    for file in list(files):
        path = PurePosixPath(file.name)
        things = path.with_name(path.name.replace("stuff", "instances"))
        names = {PurePosixPath(one.name).name for one in files}
        if things.name not in names and things.name in Tree(file.root).children("/".join(path.parts[:-1])):
            files = [*files, file._replace(name=str(things))]
    return files


def _split_of(file: File) -> str | None:
    """As the file's name spells it, or else its folder's."""
    return next((match[0] for part in file.name.split("/")[:-3:-1] if (match := SPLIT.search(part))), None)


def _panoptic_folder(file: File) -> Place:
    """It has the JSON file's name, and lies beside it."""
    folder = Place(Tree(file.root), file.name.rpartition(".")[0])
    if not folder.children():
        raise DetectureError(f"{folder} should hold the panoptic masks. Unpack them there, or name them as --masks.")
    return folder


def _pixel_maps(
    top: Place,
    photos: Place | None,
    masks: Place | None,
    split: str | None,
    classes: str | Path | None,
    void: Sequence[int],
) -> Corpus:
    masks = masks or top.find("annotations")
    if not (masks and (mask_files := masks.keyed())):
        lack = f"{top} has no COCO JSON file, and no pixel maps in annotations"
        raise DetectureError(f"{lack}. Name them as --annotations or --masks. {ELSE}")
    if not any(re.search(r"\d{12}$", key) for key, _ in mask_files):
        raise DetectureError(f"{masks} does not hold COCO-Stuff's pixel maps. {ELSE}")
    photo_files = [(key, file) for key, file in (photos or top).keyed() if not file.name.endswith(".png")]
    (photo_files, mask_files), split = one_split([photo_files, mask_files], split or split_in(masks), top)
    shifted = "pixelmaps" not in masks.name  # COCO's own stuff_val2017_pixelmaps hold the ids as they are
    items = pair(photo_files, mask_files, PixelMap if shifted else MaskFile)
    names = tomllib.loads(Path(__file__).with_name("classes.toml").read_text("utf-8"))["names"]
    own = [*(named_class(id_, name) for id_, name in enumerate(["unlabeled", *names])), ClassInfo(*OTHER, Kind.OBJECT)]
    table, layout = choose_classes(own, classes, void), f"COCO-Stuff's pixel maps in {masks.name}"
    return Corpus(items, table, split, top.tree.path, terms="coco", settings={"masks": masks.name}, layout=layout)

"""Photos with their masks, as a user, a labelling tool or a corpus has laid them out."""

from collections.abc import Sequence
from pathlib import Path

from detecture.miner.classes import ClassInfo, ClassTable
from detecture.miner.classes.choice import choose_classes, read_classes
from detecture.miner.imaging.photos import LOSSY_SUFFIXES
from detecture.miner.kinds import named_class
from detecture.miner.sources import coco
from detecture.miner.sources.corpus import Corpus, clean_id, pair
from detecture.miner.sources.files.places import Keyed, Place, locate, one_split, split_first
from detecture.miner.sources.files.splits import choose_split
from detecture.miner.sources.tree import Tree
from detecture.schemas import DetectureError
from detecture.schemas.export import MMSEG_SETTINGS

from .class_lists import cityscapes_classes, listed_classes, numbered, voc_classes
from .labelme import open_drawings
from .layouts import Layout, find_layout
from .names import separated, with_paired_keys
from .per_class import Layer, layered_items, layers_of
from .pictures import class_masks
from .predicted import holds_predictions, open_predictions
from .yolo import open_polygons


def open_corpus(
    root: str | Path = ".",
    split: str | None = None,
    classes: str | Path | None = None,
    images: str | Path | None = None,
    masks: str | Path | None = None,
    void: Sequence[int] = (),
) -> Corpus:
    """`root` is a folder or a zip. `images` and `masks` are folders below it, paths of their own, or patterns."""
    whole = Place(Tree(root))
    if not masks and holds_predictions(whole.tree.path):
        return open_predictions(
            whole.tree.path, locate(whole, images).keyed() if images else None, split, classes, void
        )
    layout = find_layout(whole, split, images, masks)
    if holds_predictions(predicted := Path(str(layout.parts[0].masks))):
        return open_predictions(predicted, layout.photos(), split, classes, void)
    mask_files = [] if layout.is_one_folder else layout.masks()
    if all(file.name.lower().endswith(LOSSY_SUFFIXES) for _, file in mask_files) or _is_panoptic(layout):
        if shapes := open_drawings(layout, classes, void) or open_polygons(layout, classes, void):
            return shapes
        if coco.holds_coco_json(whole):
            return coco.open_corpus(root, split, classes, images, void=void)
    photo_files = layout.photos()
    if layout.is_one_folder:
        photo_files, mask_files = map(split_first, separated(layout.masks()))
    if not (photo_files and mask_files):
        raise DetectureError(_what_lacks(layout, bool(photo_files)))
    if layers := layers_of(photo_files, mask_files):
        return _of_layers(layout, photo_files, layers, classes, void)
    return _of_pictures(layout, *with_paired_keys(photo_files, mask_files), classes, void)


def _is_panoptic(layout: Layout) -> bool:
    return any("panoptic" in name and name.endswith(".json") for name in layout.parts[0].masks.children())


def _what_lacks(layout: Layout, has_photos: bool) -> str:
    _, photos, masks = layout.parts[0]
    if not has_photos:
        return f"{photos} holds no photos{photos.pattern and f' named {photos.pattern}'}. Check --root and --images."
    if layout.is_one_folder:
        return (
            f"{layout.home} has no folder called masks, and no masks beside its photos. Name the masks as --masks: "
            "a folder, or a pattern such as '*_ids.png'. Only `mine photos` needs no masks."
        )
    forms = "pictures, arrays, or the files of LabelMe, YOLO or COCO"
    return f"{masks} holds no masks{f' named {masks.pattern}' if masks.pattern else f' ({forms})'}. Check --masks."


def _of_pictures(
    layout: Layout, photos: Keyed, masks: Keyed, classes: str | Path | None, void: Sequence[int]
) -> Corpus:
    (photos, masks), split = one_split([photos, masks], layout.split, layout.top)
    homes = {part.name: layout.top if not part.name else part.masks.above() for part in layout.parts}
    if lists := {name: found for name, home in homes.items() if (found := home.find("ImageSets/Segmentation"))}:
        photos, masks, split = _listed_split(lists, layout.split, photos, masks)
    name, photo_place, mask_place = layout.parts[0]
    voc = mask_place.name.lower().startswith("segmentationclass")
    table = choose_classes(_own_classes(layout, masks, classes, voc) if masks else [], classes, void)
    if (voc or layout.top.find(MMSEG_SETTINGS)) and 255 not in table.by_id:  # both mark unlabelled pixels so
        table = ClassTable([*table.by_id.values(), named_class(255, "void")])
    _refuse_coco_stuff(table, layout.top)
    items = pair(photos, masks, class_masks([file for _, file in masks], table, voc))
    settings = {"images": photo_place.name + photo_place.pattern, "masks": mask_place.name + mask_place.pattern}
    if name or (layout.is_one_folder and not mask_place.folder):  # no name that a copy or another scene would change
        settings = {}
    return Corpus(items, table, split, layout.top.tree.path, settings=settings, layout=f"masks {layout}")


def _own_classes(layout: Layout, masks: Keyed, table: str | Path | None, voc: bool) -> list[ClassInfo]:
    first, only_top = masks[0][1], table and not layout.parts[0].name
    searches = [[layout.home, layout.top]] if only_top else layout.folders_above(file for _, file in masks)
    if listed := listed_classes(searches, table):
        return listed
    if "_gtFine_label" in first.name:
        return cityscapes_classes(first.name)
    return voc_classes([key for key, _ in masks], not table or "VOC2007" in str(layout.top)) if voc else []


def _of_layers(
    layout: Layout, photos: Keyed, layers: list[Layer], table: str | Path | None, void: Sequence[int]
) -> Corpus:
    """All splits' labels are numbered together, so that one table suits them all."""
    listed = read_classes(table) if table else listed_classes(layout.folders_above(one.file for one in layers), None)
    ids, blank, added = numbered({layer.label for layer in layers}, listed)
    (photos, masks), split = one_split([photos, [(one.photo, one.file) for one in layers]], layout.split, layout.top)
    by_file = {layer.file: layer for layer in layers}
    items = layered_items(photos, [by_file[file]._replace(photo=key) for key, file in masks], ids, blank)
    classes = choose_classes([*listed, *added], None, void)
    return Corpus(items, classes, split, layout.top.tree.path, layout=f"a mask for each class {layout}")


def _listed_split(lists: dict[str, Place], wanted: str | None, photos: Keyed, masks: Keyed) -> tuple[Keyed, Keyed, str]:
    """VOC names each split's images in a text file. CVAT calls the only one `default`. `lists` is by part."""
    names = {
        name.removesuffix(".txt") for place in lists.values() for name in place.children() if name.endswith(".txt")
    }
    chosen, split = choose_split([] if names == {"default"} else names, wanted, next(iter(lists.values())))
    if chosen is None:
        return photos, masks, split
    listed = set()
    for part, place in lists.items():
        if found := place.find(f"{chosen}.txt"):
            lines = found.file().read().decode("utf-8-sig", "surrogateescape").splitlines()
            listed |= {clean_id(f"{part}/{line.strip()}".lstrip("/")) for line in lines}
    return [one for one in photos if one[0] in listed], [one for one in masks if one[0] in listed], split


def _refuse_coco_stuff(table: ClassTable, top: Place) -> None:
    names = [table.by_id[id_].name for id_ in (0, 1, 92, 182) if id_ in table.by_id]
    if names == ["unlabeled", "person", "banner", "wood"]:
        raise DetectureError(
            f"The classes of {top} are COCO-Stuff's, whose masks hold each id less one. Mine it with the source coco."
        )

"""TextureSAM's variants of ADE20K's photos. The variants of a photo share its mask, which is scored once."""

import json
import re
from collections import Counter
from pathlib import Path

from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.stages.recipe import Recipe
from detecture.schemas import DetectureError

from .ade20k import FOLDERS, OFFICIAL_STEM, cached_zip, class_table, find_top
from .corpus import Corpus, Item, MaskFile, stem_of
from .files.places import Keyed, Place, locate
from .files.splits import choose_split
from .tree import Tree

_VARIANT = re.compile(rf"({OFFICIAL_STEM.pattern})(_textured_degree_?\d+([._]\d+)?)?")  # 0.3 or 0_3
_ORIGINAL = "ADEChallengeData2016"


def open_corpus(
    recipe: Recipe,
    root: str | Path,
    split: str | None = None,
    classes: str | Path | None = None,
    masks: str | Path | None = None,
) -> Corpus:
    """`root` holds the variants at any depth. `masks` is ADEChallengeData2016, its zip or a folder of its masks."""
    top = Place(Tree(root))
    mask_place = locate(top, masks) if masks else _find_original(top)
    inside = f"{mask_place.folder}/" if mask_place.tree is top.tree else "/"
    photos = [(key, file) for key, file in top.keyed() if not file.name.startswith((inside, f"{_ORIGINAL}/"))]
    bases = _base_ids(top, photos)
    if not any("_textured_degree" in key for key, _ in photos) and not top.find("image_mapping.json"):
        raise DetectureError(f"{top} has no photo named like ADE_train_00000037_textured_degree0.3.jpg. Check --root.")
    found = {base.split("_")[1] for base in set(bases) if base}
    spelt, split = choose_split(found, split or ("train" if "train" in found else None), top)
    shared = _masks(mask_place, spelt or "train")

    stems = Counter(stem_of(key) for key, _ in photos)
    keys = Counter(key for key, _ in photos) if len(stems) < len(photos) else {}
    items = []
    for (key, file), base in zip(photos, bases, strict=True):
        id_ = stem_of(key) if not keys else key if keys[key] == 1 else f"{key}{Path(file.name).suffix}"
        if base is None:
            items.append(Item(id_, file, None, problem=Unusable(Reason.MISSING_MASK, f"{key} names no ADE20K photo")))
        elif base.startswith(f"ADE_{spelt}_"):
            items.append(Item(id_, file, shared.get(base), base))
    items.sort(key=lambda item: (item.base_id or "~", item.id))
    layout = f"TextureSAM's variants, split {split}"
    return Corpus(items, class_table(recipe, classes), split, top.tree.path, terms="textured-ade20k", layout=layout)


def _base_ids(top: Place, photos: Keyed) -> list[str | None]:
    """Each photo's original, by its name or else by `image_mapping.json`."""
    matches = (_VARIANT.fullmatch(stem_of(key)) for key, _ in photos)
    bases = [match[1] if match else None for match in matches]
    mapping = top.find("image_mapping.json")
    if all(bases) or not mapping:
        return bases
    try:
        entries = json.loads(mapping.file().read()).items()
        mapped = {
            name: one["base_ade20k_id"] for name, one in entries if OFFICIAL_STEM.fullmatch(one["base_ade20k_id"])
        }
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise DetectureError(f"{mapping} does not map file names to a base_ade20k_id. Mend or remove it.") from None
    names = (file.name.rpartition("/")[2] for _, file in photos)
    return [base or mapped.get(name) for base, name in zip(bases, names, strict=True)]


def _find_original(top: Place) -> Place:
    if inside := top.find(_ORIGINAL):
        return inside
    beside = [folder / name for folder in top.tree.path.parents[:2] for name in (_ORIGINAL, f"{_ORIGINAL}.zip")]
    for path in (*beside, cached_zip()):
        if path.exists():
            return Place(Tree(path))
    raise DetectureError(f"The variants take their masks from {_ORIGINAL}. Name its folder or its zip as --masks.")


def _masks(place: Place, split: str) -> dict[str, MaskFile]:
    if not any(name.endswith(".png") for name in place.children()):
        folder = f"annotations/{FOLDERS[split]}"
        place = place.find(folder, FOLDERS[split]) or Place(place.tree, f"{find_top(place.tree)}{folder}")
    masks = {stem_of(key): MaskFile(file) for key, file in place.keyed()}
    if not masks:
        raise DetectureError(f"{place} holds no masks. Name {_ORIGINAL}'s folder or its zip as --masks.")
    return masks

"""The label maps that `detecture predict` wrote for learnt classes or asked textures, as a model-labelled corpus."""

import os
from collections.abc import Sequence
from pathlib import Path

from detecture.miner.classes import ClassInfo, Kind
from detecture.miner.classes.choice import choose_classes
from detecture.miner.sources.corpus import Corpus, Item, MaskFile, clean_id, pair
from detecture.miner.sources.files.places import Keyed
from detecture.miner.sources.tree import Tree
from detecture.schemas import DetectureError
from detecture.schemas.results import ResultsInfo


def holds_predictions(folder: Path) -> bool:
    return (folder / ResultsInfo.MARKER).is_file() and ResultsInfo.read(folder).command == "predict"


def open_predictions(
    folder: Path, photos: Keyed | None, split: str | None, classes: str | Path | None, void: Sequence[int]
) -> Corpus:
    """Without `photos`, they are taken from where `predict` found them."""
    info, tree = ResultsInfo.read(folder), Tree(folder)
    own = _classes(info)
    if len(own) == 1 and not classes:
        raise DetectureError(
            f"The labels in {folder} stand for other things in each photo. Mine the photos with the source photos."
        )
    maps = {id_: tree.file(f"{id_}.png") for id_ in info.photos if (folder / f"{id_}.json").is_file()}
    if not maps:
        raise DetectureError(f"{folder} holds no finished label map. Run `detecture predict` again.")
    if photos is None:
        paths = {id_: Path(os.path.normpath(tree.path / info.photos[id_])) for id_ in maps}
        if not any(path.is_file() for path in paths.values()):
            raise DetectureError(f"The photos of {folder} have moved. Name their folder as --images.")
        home = Tree(os.path.commonpath([path.parent for path in paths.values()]))
        files = {id_: home.file(path.relative_to(home.path).as_posix()) for id_, path in paths.items()}
        items = [Item(clean_id(id_), files[id_], MaskFile(maps[id_])) for id_ in sorted(maps)]
    else:
        items = pair(photos, [(clean_id(id_), file) for id_, file in maps.items()])
    return Corpus(
        items,
        choose_classes(own, classes, void),
        split or "train",
        tree.path,
        labelled_by="model",
        upright_masks=True,
        layout="predicted label maps",
    )


def _classes(info: ResultsInfo) -> list[ClassInfo]:
    """What was asked for is a texture, and a learnt class has the kind that its table gave it."""
    names, kinds = info.settings.get("textures") or [], info.settings.get("kinds", {})
    listed = [(label, name, Kind[kinds.get(str(label), "texture").upper()]) for label, name in enumerate(names, 1)]
    return [ClassInfo(0, None, Kind.VOID), *(ClassInfo(*row) for row in listed if row[1])]

"""One black and white mask for each class, as Label Studio and RectLabel export them."""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from detecture.miner.imaging.mask_colours import colours_in
from detecture.miner.imaging.mask_files import read_mask
from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.imaging.sets import spread
from detecture.miner.kinds import name_key
from detecture.miner.sources.corpus import Item, MaskFile, pair, stem_of
from detecture.miner.sources.files.places import Keyed
from detecture.miner.sources.tree import File
from detecture.schemas import DetectureError

from .names import beginnings, less_mask_word
from .roles import Role, is_for_show, less_role

_STUDIO = re.compile(r"(?P<photo>.+)-annotation-(?P<work>\d+)-by-(\d+|[^@]*@.*?\.\w+|[^-]*)-[^-]+-(?P<label>.+)-\d+")
_FILLER = re.compile(rf"^((class|{Role.MASK.value})[ _.-]+)+|([ _.-]+(\d+|{Role.MASK.value}))+$", re.IGNORECASE)


class Layer(NamedTuple):
    photo: str  # its key
    label: str
    file: File
    work: str = ""  # Label Studio's number for one person's labelling of a photo


class LayeredMask(NamedTuple):
    layers: tuple[tuple[File, int], ...]  # each with its class id
    blank: int

    @property
    def name(self) -> str:
        return self.layers[0][0].name

    def read(self) -> np.ndarray:
        """Smaller classes lie on larger ones."""
        drawn, shapes = [], set()
        for file, id_ in self.layers:
            try:
                inside = _brightness(file)
            except Unusable as fault:
                raise Unusable(
                    fault.reason, fault.detail if file.name == self.name else f"{file.name}: {fault}"
                ) from None
            inside = inside > inside.max() // 2  # brushes have soft edges
            shapes.add(inside.shape)
            if len(shapes) > 1:
                raise Unusable(Reason.SIZE_MISMATCH, f"{file.name} is of another size")
            drawn.append((-np.count_nonzero(inside), id_, np.packbits(inside)))
        ids = np.full(inside.shape, self.blank, np.uint16)
        for _, id_, bits in sorted(drawn, key=lambda one: one[:2]):
            ids[np.unpackbits(bits, count=ids.size).view(bool).reshape(ids.shape)] = id_
        return ids

    def stamp(self, exact: bool = False) -> object:
        return [(file.stamp(exact), id_) for file, id_ in self.layers]


def layers_of(photos: Keyed, masks: Keyed) -> list[Layer] | None:
    """If the masks are named like a_sky, sky_a, sky/a or a/sky for the photo a, or as Label Studio names them."""
    keys = {key for key, _ in photos}
    if studio := [(found, file) for key, file in masks if (found := _STUDIO.fullmatch(key))]:
        layers = [Layer(found["photo"], found["label"], file, found["work"]) for found, file in studio]
        if {stem_of(key) for key in keys}.isdisjoint(stem_of(layer.photo) for layer in layers):
            example = f"{layers[0].file.name} needs a photo called {stem_of(layers[0].photo)}"
            raise DetectureError(f"Label Studio names each mask after its task, so {example}. Name the photos so.")
        return layers
    if 10 * sum(key in keys for key, _ in masks) > len(keys):
        return None
    folders = Counter(key.rpartition("/")[0] for key in keys)
    owners = {folder: key for key in keys if folders[folder := key.rpartition("/")[0]] == 1} | {
        key: key for key in keys
    }
    layers = [layer for key, file in masks if (layer := _layer(key, file, owners))]
    several = len({layer[:2] for layer in layers}) > len({layer.photo for layer in layers})
    if not several or 2 * len(layers) < len(masks) or not all(_is_binary(one.file) for one in spread(layers, 7)):
        return None
    return layers


def layered_items(photos: Keyed, layers: list[Layer], ids: dict[str, int], blank: int) -> list[Item]:
    by_photo = defaultdict(list)
    for layer in layers:
        by_photo[layer.photo].append(layer)
    by_first = {some[0].file: some for some in by_photo.values()}
    items = []
    for item in pair(photos, [(key, some[0].file) for key, some in by_photo.items()]):
        if isinstance(item.mask, MaskFile) and isinstance(item.mask.file, File):
            some = by_first[item.mask.file]
            item = item._replace(mask=LayeredMask(tuple((one.file, ids[name_key(one.label)]) for one in some), blank))
            if len(works := sorted({layer.work for layer in some})) > 1:
                cause = f"{item.id} has the annotations {' and '.join(works)}; keep the masks of one"
                item = item._replace(problem=Unusable(Reason.AMBIGUOUS_PAIR, cause))
        items.append(item)
    return items


def _layer(key: str, file: File, owners: dict[str, str]) -> Layer | None:
    """`owners` gives the photo for its own key, and for a folder in which it is the only one."""
    folder, slash, stem = less_mask_word(key).rpartition("/")
    above, inner_slash, name = folder.rpartition("/")
    readings = [  # the photo, and the label
        *((folder + slash + start, stem[len(start) + 1 :]) for start in beginnings(stem)),
        *((folder + slash + stem[len(start) + 1 :], start) for start in beginnings(stem)),
        (above + inner_slash + stem, name),
        (folder or key, stem),
    ]
    owner, label = next((reading for reading in readings if reading[0] in owners), ("", ""))
    label = _FILLER.sub("", label.strip(" _.-"))
    is_class = re.search(r"[^\W\d]", less_role(label)) and not is_for_show(label)
    return Layer(owners[owner], label, file) if is_class else None


def _brightness(file: File) -> np.ndarray:
    """(H, W): 0 where a mask is black or transparent."""
    mask = read_mask(file.read(), binary=True)
    if mask.palette:
        brightness = bytes(map(max, colours_in(mask.palette))).ljust(256, b"\0")
        mask = mask._replace(values=np.frombuffer(brightness, np.uint8)[mask.values])
    values = mask.filled(0)
    return np.maximum(np.maximum(values[..., 0], values[..., 1]), values[..., 2]) if values.ndim == 3 else values


def _is_binary(file: File) -> bool:
    with suppress(Unusable, OSError):
        values = _brightness(file)
        return bool(np.mean((values > 0) & (values < values.max())) <= 0.1)
    return True  # it will be refused by name

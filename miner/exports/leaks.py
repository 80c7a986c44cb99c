"""Copies of a photo, exact or near, and keeping them out of two splits."""

from collections.abc import Iterator, Sequence
from itertools import batched, combinations
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from scipy.fft import dctn
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from detecture.miner.imaging.photos import decode_photo
from detecture.miner.runs.selection import SceneKey, Selection
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError
from detecture.schemas.base import digest_of

Policy = Literal["error", "drop", "keep"]
FREQUENCIES = 12
NEAR = 0.75  # cosine of two signatures
BLOCK = 256  # photos that are compared with all others at a time


class SplitPhoto(NamedTuple):
    run: int
    id: str
    scene: SceneKey
    identities: set[object]  # entries that share one are the same photo
    signature: np.ndarray


class Leak(NamedTuple):
    kept: SplitPhoto
    other: SplitPhoto  # in the training split, or else in the larger one
    exact: bool


def signature(photo: np.ndarray) -> np.ndarray:
    """(H, W, 3) -> a unit vector of low frequencies that outlasts rescaling, compression and changes of tone."""
    grey = np.asarray(Image.fromarray(photo).convert("L").resize((32, 32), Image.Resampling.BOX), np.float32)
    down, across = np.mgrid[:FREQUENCIES, :FREQUENCIES]
    # Any two landscapes agree on "bright above, dark below". Weighting by frequency gives their detail an equal say.
    spectrum = dctn(grey, norm="ortho")[:FREQUENCIES, :FREQUENCIES] * np.hypot(down, across)
    vector = (np.sign(spectrum) * np.sqrt(np.abs(spectrum))).ravel()
    return (vector / max(float(np.linalg.norm(vector)), 1.0)).astype(np.float32)


def without_leaks(selections: Sequence[Selection], policy: Policy) -> list[Selection]:
    """Refuse photos that lie in two splits, or drop them from the training one. `keep` lets near-duplicates pass."""
    leaks = _find(selections)
    if policy == "drop":
        gone = {(selections[leak.other.run].run.info.split, leak.other.scene) for leak in leaks}
        return [_without(selection, gone) for selection in selections]
    if refused := [leak for leak in leaks if leak.exact or policy == "error"]:
        examples = "; ".join(_in_words(leak, selections) for leak in refused[:3])
        mend = "" if any(leak.exact for leak in refused) else ", or --duplicates keep if they only look alike"
        raise DetectureError(
            f"Two splits share {counted(len(refused), 'photo')}: {examples}. "
            f"Pass --duplicates drop to leave them out of the training split{mend}. "
            "--val-share splits anew, and keeps them together."
        )
    for leak in leaks:
        say(f"Kept: {_in_words(leak, selections)}.")
    return list(selections)


def leaders(selections: Sequence[Selection], near: bool) -> dict[str, str]:
    """For each base id, the first one, by run and then by id, among its copies and their copies."""
    photos = sorted(_photos(selections), key=lambda photo: (photo.run, photo.scene.base_id, photo.id))
    numbers = {base_id: number for number, base_id in enumerate(dict.fromkeys(one.scene.base_id for one in photos))}
    scenes = np.array([numbers[photo.scene.base_id] for photo in photos])  # (N,)
    groups = np.arange(len(numbers))  # (B,), for each base id

    def unite(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
        ends = groups[scenes[ones]], groups[scenes[others]]
        links = coo_array((np.ones(len(ones), bool), ends), shape=(len(groups), len(groups)))
        return connected_components(links, directed=False)[1][groups]

    owners: dict[object, int] = {}
    same = [(owners.setdefault(one, place), place) for place, photo in enumerate(photos) for one in photo.identities]
    groups = unite(*np.transpose(same))
    if near:
        # One photo speaks for each scene, the original if it is here: blends of one texture look alike across scenes.
        last_to_first = sorted(enumerate(photos), key=lambda one: (one[1].id == one[1].scene.base_id, -one[0]))
        faces = np.array(list({photo.scene: place for place, photo in last_to_first}.values()))
        signatures = np.stack([photos[place].signature for place in faces])
        for start in range(0, len(faces), BLOCK):
            rows, columns = np.nonzero(_likeness(signatures[start : start + BLOCK], signatures[start:]) >= NEAR)
            groups = unite(faces[start + rows], faces[start + columns])
    first: dict[int, str] = {}
    return {base_id: first.setdefault(group, base_id) for base_id, group in zip(numbers, groups.tolist(), strict=True)}


def _find(selections: Sequence[Selection]) -> list[Leak]:
    splits: dict[str, list[SplitPhoto]] = {selection.run.info.split: [] for selection in selections if selection.ids}
    if len(splits) < 2:
        return []
    for photo in _photos(selections):
        splits[selections[photo.run].run.info.split].append(photo)
    names = sorted(splits, key=lambda name: (name.startswith("train"), len(splits[name])))
    return [leak for kept, others in combinations(names, 2) for leak in _between(splits[kept], splits[others])]


def _photos(selections: Sequence[Selection]) -> Iterator[SplitPhoto]:
    """One at a time: a progressive JPEG at the size limit takes most of a gigabyte to decode, however small."""
    with progress("Comparing photos", sum(len(selection.ids) for selection in selections)) as advance:
        for place, selection in enumerate(selections):
            for sample in selection.samples():
                scene = selection.scene(sample.base_id)
                identities: set[object] = {digest_of(sample.image), scene}
                yield SplitPhoto(place, sample.id, scene, identities, signature(decode_photo(sample.image, 96)))
                advance(1)


def _likeness(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(S, F), (O, F) signatures -> (S, O) cosines, mirrored or not."""
    mirrored = some * np.tile([1, -1], FREQUENCIES**2 // 2).astype(np.float32)
    return np.maximum(some @ others.T, mirrored @ others.T)


def _between(kept: list[SplitPhoto], others: list[SplitPhoto]) -> Iterator[Leak]:
    owners = {identity: place for place, photo in enumerate(kept) for identity in photo.identities}
    signatures = np.stack([photo.signature for photo in kept])
    for some in batched(others, BLOCK, strict=False):
        for other, row in zip(some, _likeness(np.stack([one.signature for one in some]), signatures), strict=True):
            if shared := [owners[identity] for identity in other.identities if identity in owners]:
                yield Leak(kept[min(shared)], other, True)
            elif row.max() >= NEAR:
                yield Leak(kept[int(row.argmax())], other, False)


def _without(selection: Selection, gone: set[tuple[str, SceneKey]]) -> Selection:
    split, samples = selection.run.info.split, selection.samples(pictures=False)
    return selection.less([one.id for one in samples if (split, selection.scene(one.base_id)) in gone], "duplicate")


def _in_words(leak: Leak, selections: Sequence[Selection]) -> str:
    one, other = (f"{entry.id} ({selections[entry.run].run.info.split})" for entry in (leak.other, leak.kept))
    return f"{one} is {'the same photo as' if leak.exact else 'a near-duplicate of'} {other}"

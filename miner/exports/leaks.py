"""Photos that appear in two splits, exactly or nearly."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from scipy.fft import dctn

from detecture.miner.imaging.photos import decode_photo
from detecture.miner.runs.selection import Selection
from detecture.miner.support.parallel import map_threads
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError, Sample
from detecture.schemas.base import digest_of

Policy = Literal["error", "drop", "keep"]
FREQUENCIES = 12
NEAR = 0.75  # cosine of two signatures


class SplitPhoto(NamedTuple):
    run: int
    id: str
    base_id: str
    identities: set[str]  # entries that share one are the same photo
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
    if policy not in ("error", "drop", "keep"):
        raise DetectureError(f"--duplicates is error, drop or keep, not {policy}.")
    leaks = _find(selections)
    if policy == "drop":
        gone = {(selections[leak.other.run].run.info.split, leak.other.base_id) for leak in leaks}
        return [_without(selection, gone) for selection in selections]
    if refused := [leak for leak in leaks if leak.exact or policy == "error"]:
        examples = "; ".join(_in_words(leak, selections) for leak in refused[:3])
        mend = "" if any(leak.exact for leak in refused) else ", or --duplicates keep if they only look alike"
        raise DetectureError(
            f"Two splits share {counted(len(refused), 'photo')}: {examples}. "
            f"Pass --duplicates drop to leave them out of the training split{mend}."
        )
    for leak in leaks:
        say(f"Kept: {_in_words(leak, selections)}.")
    return list(selections)


def _find(selections: Sequence[Selection]) -> list[Leak]:
    splits: dict[str, list[SplitPhoto]] = {selection.run.info.split: [] for selection in selections if selection.ids}
    if len(splits) < 2:
        return []
    with progress("Comparing splits", sum(len(selection.ids) for selection in selections)) as advance:
        for index, selection in enumerate(selections):
            for entry in map_threads(
                partial(_split_photo, index, selection.run.info.terms != "own"), selection.samples()
            ):
                splits[selection.run.info.split].append(entry)
                advance(1)
    names = sorted(splits, key=lambda name: (name.startswith("train"), len(splits[name])))
    ordered = [sorted(splits[name], key=lambda entry: entry[:2]) for name in names]
    return [leak for kept, others in combinations(ordered, 2) for leak in _between(kept, others)]


def _split_photo(run: int, named_corpus: bool, sample: Sample) -> SplitPhoto:
    # A user's train/1.jpg and val/1.jpg share a name and no more, while variants of one photo share their regions too.
    identities = {digest_of(sample.image), digest_of(sample.base_id.encode(), sample.label_map)}
    identities |= {sample.base_id} if named_corpus else set()
    return SplitPhoto(run, sample.id, sample.base_id, identities, signature(decode_photo(sample.image, 96)))


def _between(kept: list[SplitPhoto], others: list[SplitPhoto]) -> Iterator[Leak]:
    owners = {identity: entry for entry in kept for identity in entry.identities}
    signatures = np.stack([entry.signature for entry in kept])  # (K, F)
    mirrored = signatures * np.tile([1, -1], FREQUENCIES**2 // 2).astype(np.float32)
    both = np.concatenate([signatures, mirrored])
    for start in range(0, len(others), 256):
        some = others[start : start + 256]
        likeness = np.stack([entry.signature for entry in some]) @ both.T  # (256, 2K)
        for other, row in zip(some, likeness, strict=True):
            if shared := other.identities & owners.keys():
                yield Leak(owners[min(shared)], other, True)
            elif row.max() >= NEAR:
                yield Leak(kept[int(row.argmax()) % len(kept)], other, False)


def _without(selection: Selection, gone: set[tuple[str, str]]) -> Selection:
    split = selection.run.info.split
    ids = frozenset(s.id for s in selection.samples(pictures=False) if (split, s.base_id) not in gone)
    return replace(selection, ids=ids, left_out=selection.left_out | {"duplicate": len(selection.ids - ids)})


def _in_words(leak: Leak, selections: Sequence[Selection]) -> str:
    one, other = (f"{entry.id} ({selections[entry.run].run.info.split})" for entry in (leak.other, leak.kept))
    return f"{one} is {'the same photo as' if leak.exact else 'a near-duplicate of'} {other}"

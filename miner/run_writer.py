"""Starting or resuming a run: which shards are still to do, and what must never be written over."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from detecture.schemas import DetectureError, Run, RunInfo
from detecture.schemas.files import require_unused, sole_writer
from detecture.schemas.parquet import open_parquet, parquet_files, read_rows
from detecture.schemas.records import Counts
from detecture.schemas.run import INFO, NEAR_MISSES, SAMPLES, SCORES

from .engines import Engine
from .progress import progress, say
from .rejection import SCORED
from .shard import FINGERPRINT, Shard, shard_path
from .text import counted

SETTINGS = {"source", "split", "recipe", "settings", "augmentation"}


@contextmanager
def claim_run(folder: Path, info: RunInfo) -> Iterator[Run]:
    """The run in a folder, new or made with these same settings, for this process alone."""
    require_unused(folder, INFO)
    if (folder / INFO).exists():
        _require_same_settings(Run(folder), info)  # before the lock file: the folder may not be ours at all
    with sole_writer(folder):
        run = Run(folder) if (folder / INFO).exists() else Run.create(folder, info)
        _require_same_settings(run, info)
        yield run


def write_shards(run: Run, info: RunInfo, shards: Sequence[Shard], engine: Engine, label: str) -> None:
    """Process the shards that are missing or whose inputs changed, then record the counts."""
    written = {int(path.stem) for path in parquet_files(run.path / SCORES)}
    done = {shard.number for shard in shards if shard.number in written and _is_current(run, shard)}
    if stale := written - done:
        _require_no_loss(run, info, shards, stale)
        say(f"Source files changed since {run.path} was written: redoing {counted(len(stale), 'shard')}.")
    todo = [shard for shard in shards if shard.number not in done]
    if todo or stale:
        run.update(counts=None, root=info.root, public=info.public)
        for table in (SCORES, SAMPLES, NEAR_MISSES):  # the scores first, as they mark a shard as done
            for path in parquet_files(run.path / table):
                if int(path.stem) not in done:
                    path.unlink()
        total = sum(len(shard.ids) for shard in shards)
        with progress(label, total, total - sum(len(shard.ids) for shard in todo)) as advance:
            for size in engine(run.path.resolve(), todo):
                advance(size)
    if run.info.counts is None:
        run.update(counts=_count(run))


def _require_same_settings(run: Run, info: RunInfo) -> None:
    had, wanted = (dict(_flat(one.model_dump(mode="json", include=SETTINGS))) for one in (run.info, info))
    if changed := [name for name in had | wanted if had.get(name) != wanted.get(name)]:
        changes = "; ".join(f"{name} is {had.get(name)}, not {wanted.get(name)}" for name in changed[:2])
        raise DetectureError(f"{run.path} holds a run with other settings ({changes}). Choose another --out.")


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flat(value, "" if name == "settings" else f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _is_current(run: Run, shard: Shard) -> bool:
    """Whether a shard's files are all there, and were made from the inputs as they are now."""
    try:
        with open_parquet(shard_path(run.path, SCORES, shard.number)) as file:
            fingerprint = file.schema_arrow.metadata[FINGERPRINT].decode()
            has_samples = any(file.read(["accepted"], use_threads=False)["accepted"].to_pylist())
    except DetectureError:
        return False
    if has_samples and not run.score_only and not shard_path(run.path, SAMPLES, shard.number).exists():
        return False
    return fingerprint == shard.fingerprint()


def _require_no_loss(run: Run, info: RunInfo, shards: Sequence[Shard], stale: set[int]) -> None:
    """Files that changed in place are mined again. Files that vanished, and another corpus, are refused."""
    ids = {id_ for shard in shards for id_ in shard.ids}
    paths = [path for path in parquet_files(run.path / SAMPLES) if int(path.stem) in stale]
    digests = {row["id"]: row["digest"] for path in paths for row in read_rows(path, ["id", "digest"])}
    if gone := sorted(digests.keys() - ids):
        raise DetectureError(
            f"The source has changed: it lacks {counted(len(gone), 'sample')} that {run.path} holds, "
            f"such as {gone[0]}. Put the files back, or choose another --out."
        )
    if info.root == run.info.root:
        return
    for number in sorted(stale):  # the corpus may only have been moved or unpacked
        stored = read_rows(shard_path(run.path, SCORES, number), ["id", "score"])
        had = [(row["id"], row["score"], digests.get(row["id"])) for row in stored]
        outcomes = shards[number].outcomes() if number < len(shards) else ()
        found = [(r["id"], r.get("score"), s.digest if s and r["accepted"] else None) for r, s in outcomes]
        if had != found:
            raise DetectureError(f"{run.path} was made from other files, in {run.info.root}. Choose another --out.")


def _count(run: Run) -> Counts:
    reasons: Counter[str | None] = Counter()
    for path in parquet_files(run.path / SCORES):
        with open_parquet(path) as file:
            reasons.update(file.read(["reason"], use_threads=False)["reason"].to_pylist())
    images, accepted = reasons.total(), reasons.pop(None, 0)
    read = accepted + sum(reasons[reason] for reason in SCORED)
    if not read:
        example = next(read_rows(shard_path(run.path, SCORES, 0)))
        if {path.name for path in run.path.glob("[!.]*")} <= {INFO, SCORES}:  # nothing to keep, and in a retry's way
            shutil.rmtree(run.path / SCORES)
            (run.path / INFO).unlink()
        raise DetectureError(
            f"None of the {images:,} images could be read. The first is {example['reason']}: {example['detail']}."
        )
    rejected = {str(reason): count for reason, count in reasons.most_common()}
    return Counts(images=images, read=read, accepted=accepted, rejected=rejected)

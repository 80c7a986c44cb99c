"""Starting or resuming a run: which shards are still to do, and what must never be written over."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.imaging.rejection import SCORED
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError, Run, RunInfo
from detecture.schemas.folders import RUN_MARKER, claim_folder
from detecture.schemas.parquet import open_parquet, parquet_files, read_rows
from detecture.schemas.run import NEAR_MISSES, SAMPLES, SCORES
from detecture.schemas.run_info import Counts

from .engines import Engine
from .shard import FINGERPRINT, Shard, shard_path


@contextmanager
def claim_run(folder: Path, info: RunInfo, request: AnnotatorRequest) -> Iterator[Run]:
    """The run in a folder, new or made with these same settings, for this process alone."""
    with claim_folder(folder, info) as stored:
        if "none" not in (request.kind, stored.annotator) and request.kind not in ("auto", stored.annotator):
            raise DetectureError(
                f"{folder} holds a run described by {stored.annotator}. Choose another --out, "
                f"or change its descriptions with `annotate {folder} --annotator {request.kind} --replace`."
            )
        yield Run(folder)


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
        mined_images = shards[number].mined_images() if number < len(shards) else ()
        found = [(r["id"], r.get("score"), s.digest if s and r["accepted"] else None) for r, s in mined_images]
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
        if {path.name for path in run.path.glob("[!.]*")} <= {
            RUN_MARKER,
            SCORES,
        }:  # nothing to keep, and in a retry's way
            shutil.rmtree(run.path / SCORES)
            (run.path / RUN_MARKER).unlink()
        raise DetectureError(
            f"None of the {images:,} images could be read. The first is {example['reason']}: {example['detail']}."
        )
    rejected = {str(reason): count for reason, count in reasons.most_common()}
    return Counts(images=images, read=read, accepted=accepted, rejected=rejected)

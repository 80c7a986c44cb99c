"""Starting or resuming a run: which shards are still to do, and what the user must be told of them."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from detecture.miner.annotators.choice import AnnotatorRequest
from detecture.miner.imaging.rejection import SCORED
from detecture.miner.imaging.sets import spread
from detecture.miner.support.progress import progress, say
from detecture.miner.support.text import command
from detecture.schemas import DetectureError, Run
from detecture.schemas.folders import RUN_MARKER, SPARE, claim_folder
from detecture.schemas.parquet import read_rows
from detecture.schemas.run_files import RunState, stray, table_files
from detecture.schemas.run_info import Counts
from detecture.schemas.shards import PICTURE_TABLES, SCORES, read_scores

from .engines import Engine
from .planning import StoredImages, plan_shards
from .shard import Maker, Shard, ShardNews, Task
from .stored_shard import StoredShard

TABLES = SCORES, *PICTURE_TABLES
COMPARED = 20  # images, to tell a corpus that was moved from another one


def stored_state(folder: Path) -> RunState | None:
    return RunState.read(folder) if any((home / RUN_MARKER).exists() for home in (folder, folder / SPARE)) else None


@contextmanager
def claim_run(folder: Path, wanted: RunState, request: AnnotatorRequest) -> Iterator[Run]:
    """The run in a folder, new or made with these same settings, for this process alone.

    A dry run on an existing run gets a copy of it, so that another threshold can be tried at no risk.
    """
    existed = stored_state(folder)
    with claim_folder(folder, wanted):
        run = Run(folder)
        _require_same_annotator(run, request.kind)
        if not (request.dry_run and existed):
            yield run
            return
        with TemporaryDirectory(dir=folder.resolve().parent, prefix=".detecture-") as scratch:
            copy = Run(
                shutil.copytree(folder, scratch, ignore=shutil.ignore_patterns("review", ".*"), dirs_exist_ok=True)
            )
            copy.home = folder
            yield copy


def _require_same_annotator(run: Run, kind: str) -> None:
    """Or a run would end up with two annotators' words, unasked."""
    is_other = "none" not in (kind, run.info.annotator) and kind not in ("auto", run.info.annotator)
    if is_other and any(annotation.descriptions for annotation in run.annotations.read().values()):
        raise DetectureError(
            f"{run.path} holds a run described by {run.info.annotator}. Choose another --out, or change its "
            f"descriptions with: {command('annotate', run.path, '--annotator', kind, '--replace')}"
        )


def write_shards(run: Run, wanted: RunState, tasks: Sequence[Task], maker: Maker, engine: Engine, label: str) -> int:
    """Bring the shards into line with the source and the threshold. Returns how many images were made."""
    _refuse_strays(run)
    stored = StoredImages(run.path)
    shards = plan_shards(stored, tasks, maker, None if wanted.augmentation else wanted.settings["limit"])
    if wanted.root != run.info.root:
        _require_same_source(run, stored, shards)
    todo = [shard for shard in shards if not _is_current(run, shard)]
    _begin(run, wanted, todo)

    news: list[ShardNews] = []
    total, left = (sum(len(shard.tasks) for shard in some) for some in (shards, todo))
    with progress(label, total, total - left) as advance, closing(engine(run.path.resolve(), todo)) as finished:
        for one in finished:
            news.append(one)
            advance(one.size)
    if run.info.counts is None:
        counts, unchanged = _count(run), {one.number: one.fingerprint for one in news if one.fingerprint}
        files = {table: [path.name for path in table_files(run.path / table)] for table in TABLES}
        run.update(counts=counts, files=run.info.files | files, unchanged_shards=run.info.unchanged_shards | unchanged)
    return sum(one.mined for one in news)


def _begin(run: Run, wanted: RunState, todo: Sequence[Shard]) -> None:
    """Say what is about to change, and mark the run as unfinished until it has."""
    listed = [run.path / table / name for table in TABLES for name in run.info.files.get(table, ())]
    missing = [path for path in listed if not path.exists() and (run.info.counts or path.parent.name == SCORES)]
    for path in missing:
        say(f"{path} is missing. What the source still holds of it is mined again.")
    before, now = (state.recipe["accept"]["threshold"] for state in (run.info, wanted))
    if before != now and not wanted.augmentation:
        say(f"The threshold goes from {before:g} to {now:g}. Samples that leave keep their descriptions and decisions.")

    present = wanted.model_dump(include={"recipe", "root", "public", "source_options", "source_run"})
    present["terms"] = run.info.terms if wanted.terms == "own" else wanted.terms  # stored samples keep theirs
    if todo or missing or present != run.info.model_dump(include=set(present)):
        redone = {shard.number for shard in todo}
        unchanged = {number: one for number, one in run.info.unchanged_shards.items() if number not in redone}
        run.update(**present, counts=None, unchanged_shards=unchanged)


def _refuse_strays(run: Run) -> None:
    """A numbered file that a finished run does not list may be another run's."""
    for table in TABLES if run.info.counts else ():
        for path in table_files(run.path / table):
            if path.name not in run.info.files.get(table, [path.name]):
                raise stray(path)


def _is_current(run: Run, shard: Shard) -> bool:
    stored = StoredShard(run.path, shard.number)
    fingerprints = stored.fingerprint, run.info.unchanged_shards.get(shard.number)
    return shard.is_settled(stored) and shard.fingerprint() in fingerprints


def _require_same_source(run: Run, stored: StoredImages, shards: Sequence[Shard]) -> None:
    """The source may have been moved, copied or unpacked. If most images differ, it is another one."""
    known = [(id_, shard) for shard in shards for id_ in shard.tasks if id_ in stored.scored]
    some = spread(known, COMPARED)
    same = sum(bool(one.tasks[id_] and stored.has_content_of(id_, one.tasks[id_], one.maker)) for id_, one in some)
    if 2 * same < len(some):
        raise DetectureError(f"{run.path} was made from other files, in {run.info.root}. Choose another --out.")


def _count(run: Run) -> Counts:
    reasons: Counter[str | None] = Counter()
    for path in table_files(run.path / SCORES):
        reasons.update(read_scores(path, ["reason"])["reason"].to_pylist())
    images, accepted = reasons.total(), reasons.pop(None, 0)
    read = accepted + sum(reasons[reason] for reason in SCORED)
    if not read:
        example = next(row for path in table_files(run.path / SCORES) for row in read_rows(path))
        if {path.name for path in run.path.glob("[!.]*")} <= {RUN_MARKER, SCORES}:  # nothing to keep, and in the way
            for folder in (SCORES, SPARE):
                shutil.rmtree(run.path / folder)
            (run.path / RUN_MARKER).unlink()
        raise DetectureError(
            f"None of the {images:,} images could be read. The first is {example['reason']}: {example['detail']}."
        )
    rejected = {str(reason): count for reason, count in reasons.most_common()}
    return Counts(images=images, read=read, accepted=accepted, rejected=rejected)

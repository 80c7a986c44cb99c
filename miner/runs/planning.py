"""Which image goes in which shard. One that a run already holds keeps its id and its shard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath

from detecture.miner.imaging.rejection import Unusable
from detecture.schemas.run_files import table_files
from detecture.schemas.shards import PICTURE_TABLES, SCORES

from .shard import Maker, Shard, Task
from .stored_shard import StoredShard


class StoredImages:
    """Where each image of a run lies, and the name of the file that it came from."""

    def __init__(self, run: Path) -> None:
        self.run = run
        numbers = {int(path.stem) for table in (SCORES, *PICTURE_TABLES) for path in table_files(run / table)}
        self.shards: dict[str, int] = {}
        self.names: dict[str, str | None] = {}
        self.scored: set[str] = set()  # a shard that lacks its scores has only those of its pictures
        for number in sorted(numbers):
            stored = StoredShard(run, number)
            self.shards |= dict.fromkeys(stored.ids, number)
            self.names |= stored.footer.names
            self.scored.update(stored.verdicts, stored.pictures.places)

    def has_content_of(self, id_: str, task: Task, maker: Maker) -> bool:
        """Whether a task's files give the image that is stored under an id."""
        if id_ not in self.scored:
            return False
        stored = StoredShard(self.run, self.shards[id_])
        with suppress(Unusable):
            if id_ in stored.footer.keys:
                return maker.key(task, id_ in stored.pictures.places) == stored.footer.keys[id_]
            new, old = maker.make(task), stored.image(id_)  # version 1 has no keys
            return new.row["score"] == old.row["score"] and maker.shows_the_same(old, new)
        return False


def plan_shards(stored: StoredImages, tasks: Sequence[Task], maker: Maker, limit: int | None = None) -> list[Shard]:
    """Every shard that the run should have. New images go into new shards, until the run has `limit` images."""
    held: dict[int, dict[str, Task | None]] = defaultdict(dict)
    for id_, number in stored.shards.items():
        held[number][id_] = None
    new = []
    for task in _with_stored_ids(stored, tasks, maker) if held else tasks:
        if task.id in stored.shards:
            held[stored.shards[task.id]][task.id] = task
        else:
            new.append(task)
    room = len(new) if limit is None else max(0, limit - len(stored.shards))
    free = (number for number in count() if number not in held)
    shards = [Shard(number, maker, some) for number, some in held.items()]
    shards += [
        Shard(next(free), maker, {task.id: task for task in some}) for some in _cut(new[:room], maker.shard_size)
    ]
    return sorted(shards, key=lambda shard: shard.number)


def _cut(tasks: Sequence[Task], size: int) -> Iterator[Sequence[Task]]:
    """Never between the variants of one photo."""
    start = 0
    while start < len(tasks):
        end = min(start + size, len(tasks))
        while end < len(tasks) and tasks[end].base_id and tasks[end].base_id == tasks[end - 1].base_id:
            end += 1
        yield tasks[start:end]
        start = end


def _with_stored_ids(stored: StoredImages, tasks: Sequence[Task], maker: Maker) -> Iterator[Task]:
    """A source's ids gain their subfolders once two stems clash, and lose them again. A run's ids stay."""

    def is_same(id_: str, task: Task) -> bool:
        return _same_file(stored.names.get(id_), maker.name(task)) or stored.has_content_of(id_, task, maker)

    def keeps_its_id(task: Task) -> bool:
        known = stored.names.get(task.id) and maker.name(task)
        return task.id in stored.shards and (not known or is_same(task.id, task))

    settled = {task.id for task in tasks if keeps_its_id(task)}
    unclaimed = defaultdict(list)
    for id_ in stored.shards.keys() - settled:
        unclaimed[_stem(id_)].append(id_)
    taken = {*stored.shards, *(task.id for task in tasks)}
    for task in tasks:
        if task.id in settled:
            yield task
        elif earlier := next((id_ for id_ in sorted(unclaimed[_stem(task.id)]) if is_same(id_, task)), None):
            unclaimed[_stem(task.id)].remove(earlier)
            yield task._replace(id=earlier)
        elif task.id in stored.shards:  # another photo has the id
            taken.add(id_ := next(id_ for id_ in _longer_ids(task.id, maker.name(task) or "") if id_ not in taken))
            yield task._replace(id=id_)
        else:
            yield task


def _same_file(one: str | None, other: str | None) -> bool:
    """In whichever format, and whether or not the root was named with a folder more above it."""
    if not (one and other) or one == other:
        return bool(one and other)
    shorter, longer = sorted((f"/{PurePosixPath(name).with_suffix('')}" for name in (one, other)), key=len)
    return longer.endswith(shorter)


def _stem(id_: str) -> str:
    return id_.rpartition("/")[2].partition(".")[0]


def _longer_ids(id_: str, name: str) -> Iterator[str]:
    folders = PurePosixPath(name).parts[:-1]
    yield from ("/".join([*folders[start:], id_]) for start in reversed(range(len(folders))))
    yield from (f"{id_}.{number}" for number in count(2))

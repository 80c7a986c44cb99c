"""A shard: the unit of work and of resuming. A stored sample gives way only to its finished successor."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from detecture.miner.imaging.rejection import Reason, Unusable
from detecture.miner.support.progress import say
from detecture.miner.support.read_ahead import with_read_ahead
from detecture.miner.support.text import counted
from detecture.schemas.base import digest_of
from detecture.schemas.parquet import Row

from .shard_writing import table_for, write_shard
from .stored_shard import MinedImage, StoredShard

GONE = "its files are no longer in the source"
DAMAGED = "damaged"  # the run's folder for files that were made again
Task = Any  # one image to make: a named tuple with an `id` and a `base_id`


class Maker(Protocol):
    """Turns tasks into images, in any process. `key` and `make` raise `Unusable` for a task whose files are bad."""

    @property
    def root(self) -> Path | None:
        """Where the inputs lie."""

    @property
    def shard_size(self) -> int: ...

    def name(self, task: Task) -> str | None:
        """Of its photo's file, by which a task is known again if its id should change."""

    def stamp(self, task: Task) -> object:
        """Cheap to get, and changes whenever the inputs do."""

    def fetch(self, task: Task) -> None:
        """Called in a thread, ahead of `make`, so that it need not wait for a disk."""

    def key(self, task: Task, with_pictures: bool) -> str:
        """The `key` that `make` would give. It changes only with the inputs' content."""

    def make(self, task: Task, with_pictures: bool = False) -> MinedImage:
        """It has pictures if it `wants_pictures`, and also if they are asked for."""

    def shows_the_same(self, old: MinedImage, new: MinedImage) -> bool:
        """Whether the stored pictures can stay, and with them all that was written about them."""

    def judged(self, row: Row) -> Row:
        """A stored row of scores, accepted or rejected as it would be now."""

    def wants_pictures(self, row: Row) -> bool: ...


@dataclass(frozen=True)
class Shard:
    number: int
    maker: Maker
    tasks: dict[str, Task | None]  # by id; None for a stored image that the source no longer lists

    def fingerprint(self) -> str:
        stamps = [self.maker.stamp(task) if task else id_ for id_, task in self.tasks.items()]
        return digest_of(ascii(stamps).encode())

    def is_settled(self, stored: StoredShard) -> bool:
        """Whether the files are whole, and each image lies in the table where the present threshold puts it."""
        if stored.damaged or stored.doubled or list(stored.verdicts) != list(self.tasks):
            return False
        for id_, row in stored.verdicts.items():
            if self.maker.judged(row) != row or self.lacks_pictures(stored, id_):
                return False
            if stored.table_of(id_) not in (None, table_for(row)):
                return False
        return True

    def lacks_pictures(self, stored: StoredShard, id_: str) -> bool:
        """Whether an image has none stored, though it had them or now deserves them."""
        if id_ in stored.pictures.places:
            return False
        return id_ in stored.footer.tables or self.maker.wants_pictures(self.maker.judged(stored.verdicts[id_]))


@dataclass
class ShardNews:
    """What came of processing a shard."""

    number: int
    size: int
    mined: int = 0  # images whose files were read and scored
    fingerprint: str | None = None  # set if the inputs proved to be the same, so that nothing was written


def process_shard(run: Path, shard: Shard) -> ShardNews:
    fingerprint = shard.fingerprint()  # taken first, so that a file that changes meanwhile is noticed next time
    stored, news = StoredShard(run, shard.number), ShardNews(shard.number, len(shard.tasks))
    if fingerprint == stored.fingerprint:
        same = {id_ for id_, row in stored.verdicts.items() if row["score"] is not None} - stored.footer.kept.keys()
    else:
        same = {id_ for id_ in stored.footer.keys if _is_unchanged(shard, stored, id_)}
    if (
        stored.verdicts
        and shard.is_settled(stored)
        and not stored.footer.kept
        and _nothing_to_mine(shard, stored, same)
    ):
        news.fingerprint = fingerprint
        return news
    for path in stored.damaged:
        say(f"{path} is damaged. What the source still holds of it is mined again.")
        (run / DAMAGED).mkdir(exist_ok=True)
        path.replace(run / DAMAGED / f"{path.parent.name}-{path.name}")
    names = {id_: shard.maker.name(task) for id_, task in shard.tasks.items() if task}
    write_shard(stored, _images(shard, stored, same, news), names, fingerprint)
    return news


def _is_unchanged(shard: Shard, stored: StoredShard, id_: str) -> bool:
    task, has_pictures = shard.tasks.get(id_), id_ in stored.pictures.places
    try:
        return bool(task) and shard.maker.key(task, has_pictures) == stored.footer.keys[id_]
    except Unusable:
        return False


def _nothing_to_mine(shard: Shard, stored: StoredShard, same: set[str]) -> bool:
    """Every image is as it was, or has the very fault that it had."""

    def has_its_old_fault(id_: str, task: Task | None) -> bool:
        return bool(task and stored.verdicts[id_]["score"] is None) and (
            _made(shard, task).row.items() <= stored.rows[id_].items()
        )

    return all(id_ in same or has_its_old_fault(id_, task) for id_, task in shard.tasks.items())


def _images(shard: Shard, stored: StoredShard, same: set[str], news: ShardNews) -> Iterator[MinedImage]:
    """Each image of the shard: as it is stored if its inputs are the same or cannot be read, and otherwise made."""
    changed, lost = [], []
    reused = {id_ for id_ in same if not shard.lacks_pictures(stored, id_)}

    def fetch(id_: str) -> None:
        if id_ not in reused and (task := shard.tasks[id_]):
            shard.maker.fetch(task)

    for id_ in with_read_ahead(list(shard.tasks), fetch):
        if id_ in reused:
            yield _rejudged(shard, stored.image(id_))
            continue
        task, has_pictures = shard.tasks[id_], id_ in stored.pictures.places
        image = _made(shard, task, has_pictures or id_ in stored.footer.tables) if task else None
        if image and image.key:
            news.mined += 1
            image, has_changed = _successor(shard, stored, image) if has_pictures else (image, False)
            changed += [id_] * has_changed
        elif has_pictures:
            image = _rejudged(shard, stored.image(id_))._replace(kept=image.row["detail"] if image else GONE)
        elif _had_pictures(shard, stored, id_):
            lost.append(id_)
        if image:
            yield image
    # Said before any file is replaced, so that no kill can take a sample away unannounced.
    if changed:
        say(f"The source has changed for {counted(len(changed), 'sample')}, now mined again: {', '.join(changed)}.")
    if lost:
        say(f"Neither the run's files nor the source still hold {counted(len(lost), 'sample')}: {', '.join(lost)}.")


def _successor(shard: Shard, stored: StoredShard, new: MinedImage) -> tuple[MinedImage, bool]:
    """An image that was made again, with the stored pictures if they show the same, and whether it has changed."""
    id_ = new.row["id"]
    old = MinedImage(stored.rows.get(id_, new.row), stored.pictures[id_], stored.footer.keys.get(id_))
    if not shard.maker.shows_the_same(old, new):
        return new, True
    has_left = shard.maker.judged(old.row)["accepted"] > new.row["accepted"]
    return new._replace(sample=stored.pictures[id_].replace(score=new.row["score"])), has_left


def _had_pictures(shard: Shard, stored: StoredShard, id_: str) -> bool:
    row = stored.verdicts.get(id_, {})
    return id_ in stored.footer.tables or (row.get("accepted", False) and shard.maker.wants_pictures(row))


def _made(shard: Shard, task: Task, with_pictures: bool = False) -> MinedImage:
    try:
        return shard.maker.make(task, with_pictures)
    except Unusable as fault:
        reason, detail = fault.reason, fault.detail
    except MemoryError:
        reason, detail = Reason.TOO_LARGE, f"{shard.maker.name(task) or task.id}: there is not enough memory for it"
    return MinedImage({"id": task.id, "accepted": False, "reason": reason, "detail": detail})


def _rejudged(shard: Shard, image: MinedImage) -> MinedImage:
    return image._replace(row=shard.maker.judged(image.row))

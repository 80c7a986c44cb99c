"""Which requests some job is buying now. Every run that shares a cache sees them, so none buys another's again.

A claim lasts while its job holds a lock, which a kill lets go. A claim in a batch lasts until the batch is collected,
by whichever run needs it first: the run that sent it may be gone.
"""

import json
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from filelock import FileLock, Timeout

from detecture.miner.support.cache import cache_folder
from detecture.schemas import DetectureError

from .records import Batch, Charge, Order
from .store import AnswerCache


class Claim(NamedTuple):
    key: str
    collectable: Batch | None  # None while the job that made the claim must be waited for


class Claims:
    def __init__(self, cache: AnswerCache) -> None:
        self._cache, self._job, self._locks = cache, uuid.uuid4().hex, cache_folder() / "jobs"
        self._lock = FileLock(self._locks / self._job, thread_local=False)

    def of_others(self, keys: Collection[str]) -> list[Claim]:
        """The claims on any of these requests that have no answer yet."""
        with self._cache.transaction():
            living = self._living_jobs()
            rows = self._cache.query(
                "SELECT key, job, batch, remote_id FROM claims WHERE key NOT IN (SELECT key FROM answers)"
            )
        return [
            Claim(key, Batch._make([*json.loads(batch), remote_id]) if remote_id or job not in living else None)
            for key, job, batch, remote_id in rows
            if key in keys and (batch or job in living)
        ]

    def take(self, orders: list[Order]) -> list[Order]:
        """Claim the orders that nobody has answered or claimed, and return them."""
        with self._cache.transaction():
            left = {order.key for order in orders if self._cache.get(order.key) is None}
            left -= {claim.key for claim in self.of_others(left)}
            if taken := [order for order in orders if order.key in left]:
                self._lock.acquire()
            for order in taken:
                self._cache.query(
                    "INSERT OR REPLACE INTO claims VALUES (?, ?, ?, NULL, NULL)", order.key, order.n_regions, self._job
                )
        return taken

    def release(self) -> None:
        """Give up the claims that are in no batch."""
        if self._lock.is_locked:
            self._lock.release(force=True)
            with suppress(DetectureError, OSError):  # without their lock they are void anyway
                self._cache.query("DELETE FROM claims WHERE job = ? AND batch IS NULL", self._job)
                (self._locks / self._job).unlink(missing_ok=True)

    def enter_batch(self, batch: Batch, charges: Iterable[Charge]) -> None:
        """Before a batch is sent, and again once it is confirmed."""
        with self._cache.transaction():
            for charge in charges:
                self._cache.query(
                    "INSERT INTO claims VALUES (?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE "
                    "SET batch = excluded.batch, remote_id = excluded.remote_id "
                    "WHERE batch IS NULL AND job = excluded.job OR batch = excluded.batch",
                    *(charge.key, charge.n_regions, self._job, _name_of(batch), batch.remote_id),
                )

    def leave_batch(self, batch: Batch) -> None:
        """For a batch that the API did not take: its claims stay, for the next try."""
        self._cache.query("UPDATE claims SET batch = NULL WHERE batch = ?", _name_of(batch))

    def in_batch(self, batch: Batch) -> dict[str, int]:
        """The number of regions of each of its requests, by key."""
        return dict(self._cache.query("SELECT key, n_regions FROM claims WHERE batch = ?", _name_of(batch)))

    def forget_batch(self, batch: Batch) -> None:
        self._cache.query("DELETE FROM claims WHERE batch = ?", _name_of(batch))

    def _living_jobs(self) -> set[str]:
        """Locks are taken and tried only inside a transaction, so a lock that is being tried misleads nobody."""
        living = set()
        for path in self._locks.glob("*"):
            try:
                FileLock(path).acquire(blocking=False).lock.release()
                path.unlink(missing_ok=True)
            except Timeout:
                living.add(path.name)
        return living


def _name_of(batch: Batch) -> str:
    """All that was known of it before it was sent."""
    return json.dumps(batch[:-1])

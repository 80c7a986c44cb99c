"""A run's account with Claude: what it has spent, what is in flight, and what has failed.

A request is charged at its worst case before it is sent, and at its real cost once it is answered. If the answer
never comes, the worst case stands. So the budget holds however often the job is killed.
"""

import json
import time
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from anthropic.types import Message

from detecture.miner.annotators.base import BadAnswer, Spending

from .options import Price
from .request import Order, read_reply
from .store import AnswerCache, Store

ATTEMPTS = 3
INPUT_MARGIN = 1.5  # over the estimate, which cannot see the tokens that the API adds for structured output
TABLES = """
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS charges (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, n_regions INTEGER NOT NULL, input_price REAL NOT NULL,
    output_price REAL NOT NULL, batch INTEGER, dollars REAL NOT NULL, input_tokens INTEGER, output_tokens INTEGER);
CREATE INDEX IF NOT EXISTS charges_by_batch ON charges (batch);
CREATE TABLE IF NOT EXISTS batches (
    id INTEGER PRIMARY KEY, size INTEGER NOT NULL, sent_at REAL NOT NULL, newest_before TEXT, remote_id TEXT,
    open INTEGER NOT NULL DEFAULT 1);
CREATE TABLE IF NOT EXISTS failures (key TEXT PRIMARY KEY, attempts INTEGER NOT NULL, reason TEXT NOT NULL);
"""


class Charge(NamedTuple):
    id: int
    key: str
    n_regions: int
    input_price: float
    output_price: float
    dollars: float


class Batch(NamedTuple):
    id: int
    size: int
    sent_at: float
    newest_before: str | None  # the account's newest batch just before this one was sent
    remote_id: str | None  # None until the API has confirmed it


class Ledger(Store):
    def __init__(self, path: Path | None) -> None:
        super().__init__(path, TABLES)
        self.answers = AnswerCache()
        self.committed: float = self.query("SELECT TOTAL(dollars) FROM charges")[0][0]
        self._largest_input = 0

    def close(self) -> None:
        self.answers.close()
        super().close()

    def settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.query("SELECT name, value FROM settings")}

    def remember(self, **settings: object) -> None:
        with self.transaction():
            for name, value in settings.items():
                self.query("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def spending(self) -> Spending:
        answers, input_tokens, output_tokens, dollars = self.query(
            "SELECT COUNT(*), TOTAL(input_tokens), TOTAL(output_tokens), TOTAL(dollars) FROM charges "
            "WHERE input_tokens IS NOT NULL"
        )[0]
        [(unconfirmed,)] = self.query("SELECT TOTAL(dollars) FROM charges WHERE input_tokens IS NULL")
        return Spending(answers, int(input_tokens), int(output_tokens), dollars, unconfirmed)

    def worst_case(self, order: Order, price: Price) -> float:
        return price.cost(max(INPUT_MARGIN * order.input_tokens, self._largest_input), order.max_tokens)

    def reserve(self, order: Order, price: Price, max_cost: float, batch: int | None = None) -> Charge | None:
        """Charge a request at its worst case, unless that would pass the budget."""
        with self.transaction():
            dollars = self.worst_case(order, price)
            if self.committed + dollars > max_cost:
                return None
            self.committed += dollars
            fields = order.key, order.n_regions, price.input, price.output, dollars
            [(id_,)] = self.query(
                "INSERT INTO charges (key, n_regions, input_price, output_price, dollars, batch) "
                "VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
                *fields,
                batch,
            )
        return Charge(id_, *fields)

    def release(self, charge: Charge) -> None:
        """Strike out a request that certainly was not billed."""
        with self.transaction():
            self.query("DELETE FROM charges WHERE id = ?", charge.id)
            self.committed -= charge.dollars

    def settle(self, charge: Charge, message: Message) -> None:
        """Keep the answer, or count a failure, and put the real cost in place of the worst case."""
        usage = message.usage
        dollars = Price(charge.input_price, charge.output_price).cost(usage.input_tokens, usage.output_tokens)
        with self.transaction():
            try:
                self.answers.put(charge.key, read_reply(message, charge.n_regions))
            except BadAnswer as bad:
                self.fail(charge.key, str(bad))
            update = "UPDATE charges SET dollars = ?, input_tokens = ?, output_tokens = ? WHERE id = ?"
            self.query(update, dollars, usage.input_tokens, usage.output_tokens, charge.id)
            self.committed += dollars - charge.dollars
            self._largest_input = max(self._largest_input, usage.input_tokens)

    def fail(self, key: str, reason: str, for_good: bool = False) -> None:
        self.query(
            "INSERT INTO failures VALUES (?, ?, ?) "
            "ON CONFLICT (key) DO UPDATE SET attempts = attempts + excluded.attempts, reason = excluded.reason",
            key,
            ATTEMPTS if for_good else 1,
            reason,
        )

    def given_up(self, key: str) -> str | None:
        """The last reason, once a request has used up its attempts."""
        rows = self.query("SELECT reason FROM failures WHERE key = ? AND attempts >= ?", key, ATTEMPTS)
        return rows[0][0] if rows else None

    def is_wanted(self, key: str) -> bool:
        return self.answers.get(key) is None and self.given_up(key) is None

    def end_job(self) -> None:
        """Attempts are counted across kills, but a job that is started afresh gets new ones."""
        self.query("DELETE FROM failures")

    def begin_batch(self, orders: list[Order], price: Price, max_cost: float, newest_before: str | None) -> Batch:
        """Record a batch before it is sent. It takes as many of the orders, from the first, as the budget allows."""
        with self.transaction():
            [(id_,)] = self.query("SELECT IFNULL(MAX(id), 0) + 1 FROM batches")
            size = sum(1 for _ in takewhile(lambda order: self.reserve(order, price, max_cost, id_), orders))
            batch = Batch(id_, size, time.time(), newest_before, None)
            if size:
                self.query("INSERT INTO batches VALUES (?, ?, ?, ?, ?, 1)", *batch)
        return batch

    def confirm_batch(self, batch: Batch, remote_id: str) -> None:
        self.query("UPDATE batches SET remote_id = ? WHERE id = ?", remote_id, batch.id)

    def close_batch(self, batch: Batch, billed: bool = True) -> None:
        with self.transaction():
            for charge in () if billed else self.unanswered(batch):
                self.release(charge)
            self.query("UPDATE batches SET open = 0 WHERE id = ?", batch.id)

    def open_batches(self) -> list[Batch]:
        rows = self.query("SELECT id, size, sent_at, newest_before, remote_id FROM batches WHERE open ORDER BY id")
        return [Batch(*row) for row in rows]

    def remote_ids(self) -> set[str]:
        return {remote_id for (remote_id,) in self.query("SELECT remote_id FROM batches WHERE remote_id IS NOT NULL")}

    def unanswered(self, batch: Batch) -> list[Charge]:
        columns = ", ".join(Charge._fields)
        rows = self.query(f"SELECT {columns} FROM charges WHERE batch = ? AND input_tokens IS NULL", batch.id)
        return [Charge(*row) for row in rows]

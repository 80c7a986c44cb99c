"""A run's account with Claude: what it has spent, what is in flight, and what has failed.

A request is charged at its worst case before it is sent, and at its real cost once it is answered. If the answer
never comes, the worst case stands. So the budget holds however often the job is killed.
"""

import json
import operator
import time
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from detecture.miner.annotators.base import Answer, BadAnswer, Spending

from .options import Price
from .records import NOTHING, Batch, Budget, Charge, Order
from .store import Store

if TYPE_CHECKING:  # reading a ledger must not load the SDK
    from anthropic.types import Usage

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


class Ledger(Store):
    """Its answers are those of the job in hand, kept in case the cache could not take them."""

    def __init__(self, path: Path | None, copy_of: Path | None = None) -> None:
        super().__init__(path, TABLES, copy_of)
        self._largest_input = 0
        self.committed = sum(self.spending()[-2:])

    @classmethod
    def copy_of(cls, path: Path) -> Self:
        """In memory, so that looking changes nothing."""
        return cls(None, path if path.exists() else None)

    def budget(self) -> Budget | None:
        """None until something is remembered. A ledger of format version 1 has no revision."""
        if not (settings := self._settings()):
            return None
        in_batches = sum(batch.size for batch in self.open_batches())
        return Budget.model_validate({"revision": 0, "spending": self.spending(), "in_batches": in_batches} | settings)

    def remember(self, terms: Budget) -> Budget:
        """Store the limit, the model and the prices as a new revision. Returns them with the spending so far."""
        with self.transaction():
            budget = terms.replace(revision=self._settings().get("revision", 0) + 1, spending=self.spending())
            self._set(**budget.model_dump(exclude={"spending"}, exclude_none=True))
            self.query("DELETE FROM settings WHERE name = 'model' AND ?", terms.model is None)
        return budget

    def carry_over(self, budget: Budget) -> None:
        """Start a new ledger from the totals of one that was lost."""
        self._set(**budget.model_dump(exclude={"spending"}, exclude_none=True), carried=budget.spending)
        self.committed = budget.committed

    def spending(self) -> Spending:
        [sums] = self.query(
            "SELECT COUNT(input_tokens), IFNULL(SUM(input_tokens), 0), IFNULL(SUM(output_tokens), 0), "
            "TOTAL(dollars * (input_tokens IS NOT NULL)), TOTAL(dollars * (input_tokens IS NULL)) FROM charges"
        )
        return Spending(*map(operator.add, sums, self._settings().get("carried", NOTHING), strict=True))

    def _settings(self) -> dict[str, Any]:
        return {name: json.loads(value) for name, value in self.query("SELECT name, value FROM settings")}

    def _set(self, **settings: object) -> None:
        with self.transaction():
            for name, value in settings.items():
                self.query("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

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

    def settle(self, charge: Charge, usage: Usage, outcome: Answer | BadAnswer) -> None:
        """Keep the answer, or count a failure, and put the real cost in place of the worst case."""
        dollars = Price(charge.input_price, charge.output_price).cost(usage.input_tokens, usage.output_tokens)
        with self._turn:
            with self.transaction():
                if isinstance(outcome, Answer):
                    self.put({charge.key: outcome})
                else:
                    self.fail(charge.key, str(outcome))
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

    def hand_over(self, cache: Store) -> None:
        """Move its answers to the cache."""
        with self._turn:
            rows = self.query("SELECT key, answer FROM answers")
            cache.put({key: Answer.model_validate_json(answer) for key, answer in rows})
            self.query("DELETE FROM answers")

    def forgive(self, unpaid_only: bool = False) -> None:
        """Give requests new attempts. Those that cost money are counted across kills, until their job ends."""
        paid = "SELECT key FROM charges WHERE input_tokens IS NOT NULL AND ?"
        self.query(f"DELETE FROM failures WHERE key NOT IN ({paid})", unpaid_only)

    def begin_batch(self, orders: list[Order], price: Price, max_cost: float, newest_before: str | None) -> Batch:
        """Record a batch before it is sent. It takes as many of the orders, from the first, as the budget allows."""
        with self.transaction():
            [(id_,)] = self.query("SELECT IFNULL(MAX(id), 0) + 1 FROM batches")
            size = sum(1 for _ in takewhile(lambda order: self.reserve(order, price, max_cost, id_), orders))
            batch = Batch(id_, size, time.time(), newest_before, None)
            if size:
                self.query("INSERT INTO batches VALUES (?, ?, ?, ?, ?, 1)", *batch)
        return batch

    def confirm_batch(self, batch: Batch, remote_id: str) -> Batch:
        self.query("UPDATE batches SET remote_id = ? WHERE id = ?", remote_id, batch.id)
        return batch._replace(remote_id=remote_id)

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

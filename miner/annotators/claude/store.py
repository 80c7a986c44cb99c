"""SQLite files, in which every change survives a kill, and the one that keeps paid answers."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from detecture.miner.annotators.base import Answer
from detecture.miner.support.cache import cache_folder
from detecture.schemas import DetectureError


class Store:
    """One connection, which threads take turns at. With no path it lives in memory."""

    def __init__(self, path: Path | None, tables: str) -> None:
        self.path, self._turn = path, threading.RLock()
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        with self._naming_the_file():
            self._connection = sqlite3.connect(path or ":memory:", 60, isolation_level=None, check_same_thread=False)
            self._connection.executescript(tables)

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._turn, self._naming_the_file():
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's changes or none, at the cost of one write to disk."""
        with self._turn, self._naming_the_file():
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise DetectureError(f"{self.path} cannot be used: {error}.") from None


class AnswerCache(Store):
    """Every good answer that the user has paid for, in any run."""

    def __init__(self) -> None:
        tables = "CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT NOT NULL)"
        super().__init__(cache_folder() / "answers.sqlite", tables)

    def get(self, key: str) -> Answer | None:
        rows = self.query("SELECT answer FROM answers WHERE key = ?", key)
        return Answer.model_validate_json(rows[0][0]) if rows else None

    def put(self, key: str, answer: Answer) -> None:
        self.query("INSERT OR IGNORE INTO answers VALUES (?, ?)", key, answer.model_dump_json())

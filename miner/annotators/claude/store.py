"""SQLite files, in which every change survives a kill, and the one that keeps paid answers."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from detecture.miner.annotators.base import Answer
from detecture.miner.support.cache import cache_folder
from detecture.schemas import DetectureError

ANSWERS = "CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT NOT NULL);"
CLAIMS = """
CREATE TABLE IF NOT EXISTS claims (
    key TEXT PRIMARY KEY, n_regions INTEGER NOT NULL, job TEXT NOT NULL, batch TEXT, remote_id TEXT);
CREATE INDEX IF NOT EXISTS claims_by_batch ON claims (batch);
"""


class Damaged(DetectureError):
    """A file's content is at fault, not its disk."""


class Store:
    """Answers and other tables, over one connection that threads take turns at. With no path it lives in memory."""

    MEND = "Check that its disk has room and can be written to, then run again."

    def __init__(self, path: Path | None, tables: str, copy_of: Path | None = None) -> None:
        self.path, self._turn = path or copy_of, threading.RLock()
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
        with self._naming_the_file():
            self._connection = sqlite3.connect(
                path or ":memory:", timeout=60, isolation_level=None, check_same_thread=False
            )
            if copy_of:
                with closing(sqlite3.connect(copy_of, timeout=60)) as original:
                    if original.execute("PRAGMA integrity_check").fetchall() != [("ok",)] or not copy_of.stat().st_size:
                        raise sqlite3.DatabaseError("it is empty or broken")
                    original.backup(self._connection)
            self._connection.executescript(f"BEGIN IMMEDIATE; {ANSWERS} {tables} COMMIT;")

    def get(self, key: str) -> Answer | None:
        rows = self.query("SELECT answer FROM answers WHERE key = ?", key)
        return Answer.model_validate_json(rows[0][0]) if rows else None

    def put(self, answers: Mapping[str, Answer]) -> None:
        with self.transaction():
            for key, answer in answers.items():
                self.query("INSERT OR IGNORE INTO answers VALUES (?, ?)", key, answer.model_dump_json())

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
        with self._turn:
            self._connection.close()

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, sqlite3.ProgrammingError) as error:
            raise DetectureError(f"{self.path} cannot be used: {error}. {self.MEND}") from None
        except sqlite3.DatabaseError as error:
            raise Damaged(f"{self.path} is damaged: {error}. Restore it, or delete it and run again.") from None


class AnswerCache(Store):
    """Every good answer that the user has paid for, in any run, and the claims on those that are on their way."""

    MEND = "Make room on its disk, or set DETECTURE_CACHE to another folder, then run again."

    def __init__(self) -> None:
        super().__init__(cache_folder() / "answers.sqlite", CLAIMS)

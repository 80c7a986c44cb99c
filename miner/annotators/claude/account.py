"""An account while a job uses it: its two records are kept in step, and a lost one is rebuilt or named."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path

from detecture.miner.support.cache import cache_folder
from detecture.miner.support.progress import say
from detecture.schemas import DetectureError, Run
from detecture.schemas.files import write_file
from detecture.schemas.folders import RUN_MARKER

from .budget import BUDGET, LEDGER, Survey, survey
from .ledger import Ledger
from .options import dollars
from .records import UNUSED, Budget
from .store import AnswerCache

HEADROOM = 0.25  # dollars that the budget file runs ahead, which spares writing it for each call


class Account:
    """An account for one job. With no folder it is the process's own, which remembers a limit but no model."""

    ledger: Ledger  # while it is open

    def __init__(self, folder: Path | None) -> None:
        self.folder, self._turn = folder, threading.Lock()
        self._covered, self._used = -1.0, False
        found = survey(folder) if folder else Survey(_process_ledger(cache_folder()).budget())
        self._found, self._ledger_is_unfit, self._file_is_whole = found
        self.before = self._terms = self._found or UNUSED

    @contextmanager
    def open(self, terms: Budget, stated_limit: bool, dry_run: bool) -> Iterator[None]:
        """A job that comes to nothing leaves nothing behind, except a limit that the user stated."""
        if self.folder and not (self._found or stated_limit or dry_run):
            self._require_nothing_lost(self.folder)
        self._terms = terms if self.folder else UNUSED.replace(max_cost=terms.max_cost)
        with self._opened_ledger(dry_run) as self.ledger:
            if dry_run:
                yield
                return
            unchanged = self.before.replace(max_cost=terms.max_cost)
            if remembers := bool(self._found or stated_limit):
                self._write(unchanged)
            spending = self.ledger.spending()
            try:
                yield
            finally:
                used = self._used or self.ledger.spending() != spending
                with self._turn, suppress(OSError, DetectureError):  # on a full disk, the last record still covers it
                    self._covered = float("inf")  # a call that Ctrl-C left behind writes nothing more
                    if used or remembers:
                        self._write(self._terms if used else unchanged)
                    elif self.folder:
                        self.ledger.close()
                        (self.folder / BUDGET).unlink(missing_ok=True)
                        (self.folder / LEDGER).unlink()

    def cover(self) -> None:
        """Before anything is sent: see that the budget file holds at least what the ledger has committed."""
        with self._turn:
            if (committed := self.ledger.committed) > self._covered:
                headroom = min(HEADROOM, max(0.0, self._terms.max_cost - committed))
                self._covered = self._write(self._terms, headroom).committed

    def mark_used(self) -> None:
        """Before anything is saved: the folder now has descriptions by this model, even if they cost it nothing."""
        self._used = True
        self.cover()

    def _write(self, terms: Budget, headroom: float = 0.0) -> Budget:
        budget = self.ledger.remember(terms)
        ahead = budget.spending._replace(unconfirmed_dollars=budget.spending.unconfirmed_dollars + headroom)
        budget = budget.replace(spending=ahead)
        if self.folder:
            write_file(self.folder / BUDGET, budget.model_dump_json(indent=2) + "\n")
        return budget

    def _require_nothing_lost(self, folder: Path) -> None:
        described = Run(folder).annotations.read().values() if (folder / RUN_MARKER).exists() else ()
        paid = any(one.descriptions and one.annotator.startswith("claude:") for one in described)
        if paid or self._ledger_is_unfit or (folder / BUDGET).exists():
            raise DetectureError(
                f"{folder / LEDGER} and {BUDGET} are lost or damaged, so the limit and what was spent are not known. "
                "Restore either, or give --max-cost for what may be spent from now on."
            )

    @contextmanager
    def _opened_ledger(self, dry_run: bool) -> Iterator[Ledger]:
        if not self.folder:
            yield _process_ledger(cache_folder())
            return
        path, renew = self.folder / LEDGER, self._ledger_is_unfit
        if renew and not dry_run:
            known = f"{dollars(self.before.committed)} used, of a limit of {dollars(self.before.max_cost)}"
            mend = f"It is rebuilt from {BUDGET}: {known}" if self._found else "The limit counts from now"
            say(f"{path} is lost, damaged or out of date. {mend}.")
            for stale in (path.with_name(f"{LEDGER}-journal"), path):
                stale.unlink(missing_ok=True)
        elif self._found and not dry_run and self._found.revision and not self._file_is_whole:
            say(f"{self.folder / BUDGET} is lost or damaged. It is rebuilt from {LEDGER}.")
        with closing(Ledger.copy_of(path) if dry_run and not renew else Ledger(None if dry_run else path)) as ledger:
            if renew and self._found:
                ledger.carry_over(self.before)
            yield ledger


def share_answers(folder: Path) -> None:
    """Copy to the cache what it had no room for. No job does so, if the one that stopped left nothing to describe."""
    if (folder / LEDGER).exists():
        # They stay in the ledger, and a job that needs either store names its fault.
        with (
            suppress(DetectureError, OSError, ValueError),
            closing(Ledger.copy_of(folder / LEDGER)) as ledger,
            closing(AnswerCache()) as answers,
        ):
            ledger.hand_over(answers)


@cache
def _process_ledger(answers: Path) -> Ledger:
    """One for each cache of answers, since a ledger passes its own on to that."""
    return Ledger(None)

"""A folder's limit and what it has spent, from whichever of its two records is whole. Nothing here writes.

The ledger has every charge. The budget file has the totals, and is written ahead of them. Either rebuilds the other.
"""

from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from .ledger import Ledger
from .records import Budget
from .store import Damaged

BUDGET, LEDGER = "claude.limit", "claude.sqlite"  # not .json, which a predicted photo could be called


class Survey(NamedTuple):
    budget: Budget | None
    ledger_is_unfit: bool = False  # damaged, or missing or behind when the budget file is there
    file_is_whole: bool = False


def read_budget(folder: Path) -> Budget | None:
    """None if the folder has neither spent anything nor been given a limit, or has lost both records."""
    return survey(folder).budget


def survey(folder: Path) -> Survey:
    vouched = None
    with suppress(FileNotFoundError, NotADirectoryError, ValidationError):
        vouched = Budget.model_validate_json((folder / BUDGET).read_bytes())
    try:
        with closing(Ledger.copy_of(folder / LEDGER)) as ledger:
            own = ledger.budget()
    except Damaged, ValueError:  # the second from a setting that is not what was written
        return Survey(vouched, True, vouched is not None)
    if not vouched:
        return Survey(own)
    if own and own.revision >= vouched.revision and own.spending.dollars >= vouched.spending.dollars - 1e-9:
        return Survey(own, False, True)
    return Survey(vouched, True, True)

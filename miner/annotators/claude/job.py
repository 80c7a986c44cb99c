"""What both ways of sending requests work with."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from anthropic.types import Message, Usage

from detecture.miner.annotators.base import Answer, BadAnswer, Stopped
from detecture.schemas import DetectureError, Sample
from detecture.schemas.files import PARTIAL, write_file

from .account import Account
from .api import Api
from .claims import Claims
from .ledger import Ledger
from .options import Price, dollars
from .records import Charge, Order
from .request import outcome_of
from .store import AnswerCache

Task = tuple[Sample, Order]
SPARE, SPARE_BYTES = f".spare{PARTIAL}", 1 << 19


@dataclass(frozen=True)
class ClaudeJob:
    api: Api
    account: Account
    cache: AnswerCache
    claims: Claims
    model: str
    price: Price  # unbatched
    max_cost: float

    @property
    def ledger(self) -> Ledger:
        return self.account.ledger

    def answer(self, key: str) -> Answer | None:
        return self.cache.get(key) or self.ledger.get(key)

    def is_wanted(self, key: str) -> bool:
        return self.answer(key) is None and self.ledger.given_up(key) is None

    def settle(self, charge: Charge, message: Message) -> None:
        """Keep a call's answer in the ledger and in the cache. If either fails the other has it, and the job stops."""
        outcome = outcome_of(message, charge.n_regions)
        answers = {charge.key: outcome} if isinstance(outcome, Answer) else {}
        try:
            self._settle_in_ledger(charge, message.usage, outcome)
        except DetectureError:
            with closing(AnswerCache()) as cache:  # after Ctrl-C, the job's own is closed too
                cache.put(answers)
            raise
        self.cache.put(answers)

    @contextmanager
    def spare_room(self) -> Iterator[None]:
        """Hold some of the folder's disk, to be given up for the answers in flight if that disk fills."""
        if self.account.folder:
            write_file(self.account.folder / SPARE, os.urandom(SPARE_BYTES))  # which no file system can compress
        try:
            yield
        finally:
            self._give_up_spare_room()

    def _give_up_spare_room(self) -> None:
        if self.account.folder:
            (self.account.folder / SPARE).unlink(missing_ok=True)

    def _settle_in_ledger(self, charge: Charge, usage: Usage, outcome: Answer | BadAnswer) -> None:
        try:
            self.ledger.settle(charge, usage, outcome)
        except DetectureError:
            self.api.stopping.set()
            self._give_up_spare_room()
            self.ledger.settle(charge, usage, outcome)
            raise

    def usage(self) -> str:
        whose = "run" if self.account.folder else "process"
        return f"{whose} has used {dollars(self.ledger.committed)} of its limit of {dollars(self.max_cost)}"

    def over_budget(self, needed: float | None = None) -> Stopped:
        rest = f"The rest would cost about {dollars(needed)}" if needed else "The next request could pass the limit"
        option = "--max-cost" if self.account.folder else "max_cost in ClaudeOptions"
        return Stopped(f"{rest}, and this {self.usage()}. Raise {option} to go on.")

"""Small jobs: concurrent calls that back off together under a rate limit."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from detecture.miner.annotators.base import Stopped
from detecture.miner.support.parallel import map_unordered

from .api import (
    ERRORS,
    TRIES,
    is_passing,
    keeps_failing,
    may_have_arrived,
    never_connected,
    status,
    stop_if_fatal,
    summary,
)
from .job import ClaudeJob, Task
from .ledger import Charge
from .request import Order, request_for

HOPELESS = 8  # samples in a row that got no reply at all


class Calls:
    def __init__(self, job: ClaudeJob, concurrency: int) -> None:
        self.job, self.concurrency = job, concurrency
        self._landed = threading.Condition()
        self._in_flight = self._replies = self._unanswered_in_a_row = 0

    def send(self, tasks: Iterator[Task]) -> Iterator[str]:
        """Yields each task's key once it is answered or given up."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            try:
                # The first goes alone, so that a bad key or model is found with one request.
                for some in (islice(tasks, 1), tasks):
                    yield from map_unordered(pool, self._send_until_settled, some, self.concurrency + 4)
            except BaseException:
                self.job.api.stopping.set()  # calls in flight still land and are stored; no more are made
                raise

    def _send_until_settled(self, task: Task) -> str:
        sample, order = task
        request = request_for(sample, order, self.job.model)
        try:
            while self.job.ledger.is_wanted(order.key) and not self.job.api.stopping.is_set():
                self._get_reply(order, request)
        except Stopped:
            self.job.api.stopping.set()
            raise
        return order.key

    def _get_reply(self, order: Order, request: Any) -> None:
        failures, replies = 0, self._replies
        while self.job.api.wait_turn() and (error := self._call(order, request)):
            stop_if_fatal(error)
            if status(error) == 429 and self._replies > replies:  # others get through, so this one's turn will come
                failures, replies = 0, self._replies
            if not is_passing(error) or failures + 1 >= TRIES:
                self._give_up(order, error)
                return
            self.job.api.back_off(error, failures)
            failures += 1

    def _call(self, order: Order, request: Any) -> Exception | None:
        client, ledger = self.job.api.client, self.job.ledger
        charge = self._reserve(order)
        try:
            ledger.settle(charge, client.messages.create(**request))
            self._replies, self._unanswered_in_a_row = self._replies + 1, 0
        except ERRORS as error:
            if not may_have_arrived(error):
                ledger.release(charge)
            return error
        finally:
            with self._landed:
                self._in_flight -= 1
                self._landed.notify_all()
        return None

    def _reserve(self, order: Order) -> Charge:
        """Near the limit, wait for the calls in flight: they nearly always cost less than was set aside."""
        with self._landed:
            while not (charge := self.job.ledger.reserve(order, self.job.price, self.job.max_cost)):
                if not self._in_flight:
                    raise self.job.over_budget()
                self._landed.wait()
            self._in_flight += 1
        return charge

    def _give_up(self, order: Order, error: Exception) -> None:
        self._unanswered_in_a_row += 1
        if never_connected(error) or self._unanswered_in_a_row >= HOPELESS:
            raise keeps_failing(error)
        self.job.ledger.fail(order.key, summary(error), for_good=True)

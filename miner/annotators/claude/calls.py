"""Small jobs: concurrent calls that back off together under a rate limit."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from itertools import islice
from typing import Any

from detecture.miner.support.parallel import map_unordered

from .api import (
    ERRORS,
    HOPELESS,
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
from .records import Charge, Order
from .request import request_for

GRACE = 1.8  # seconds that Ctrl-C leaves for the calls in flight, which are paid for either way


class _Daemons(Executor):
    """A thread for each task. Python does not wait for these on its way out, as it does for a pool's."""

    def __init__(self) -> None:
        self.unfinished: list[Future[Any]] = []

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def run() -> None:
            try:
                future.set_result(function(*arguments, **keywords))
            except Exception as error:
                future.set_exception(error)

        future.set_running_or_notify_cancel()
        self.unfinished = [future, *(one for one in self.unfinished if not one.done())]
        threading.Thread(target=run, daemon=True).start()
        return future


class Calls:
    def __init__(self, job: ClaudeJob, concurrency: int) -> None:
        self.job, self.concurrency = job, concurrency
        self._landed, self._places = threading.Condition(), threading.Semaphore(concurrency)
        self._in_flight = self._replies = self._unanswered_in_a_row = 0

    def send(self, tasks: Iterator[Task], deliver: Callable[[str], None]) -> None:
        """Hands on each task's key once it is answered or given up."""
        threads = _Daemons()
        with self.job.spare_room():
            try:
                try:
                    # The first goes alone, so that a bad key or model is found with one request.
                    for some in (islice(tasks, 1), tasks):
                        for key in map_unordered(threads, self._send_until_settled, some, self.concurrency + 4):
                            deliver(key)
                except Exception:
                    self.job.api.stopping.set()  # calls in flight still land and are stored; no more are made
                    wait(threads.unfinished)
                    raise
            except KeyboardInterrupt:
                self.job.api.stopping.set()
                wait(threads.unfinished, GRACE)
                raise

    def _send_until_settled(self, task: Task) -> str:
        sample, order = task
        request = request_for(sample, order, self.job.model)
        with self._places:
            try:
                while not self.job.api.stopping.is_set() and self.job.is_wanted(order.key):
                    self._get_reply(order, request)
            except Exception:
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
            if self._cover(charge):
                self.job.settle(charge, client.messages.create(**request))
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

    def _cover(self, charge: Charge) -> bool:
        """Whether the call may go. The job may have stopped while it waited for room in the budget."""
        going = False
        try:
            self.job.account.cover()
            going = not self.job.api.stopping.is_set()
        finally:
            if not going:
                self.job.ledger.release(charge)
        return going

    def _give_up(self, order: Order, error: Exception) -> None:
        self._unanswered_in_a_row += 1
        if never_connected(error) or self._unanswered_in_a_row >= HOPELESS:
            raise keeps_failing(error)
        self.job.ledger.fail(order.key, summary(error), for_good=True)

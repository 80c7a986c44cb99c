"""Large jobs: the Message Batches API, at half price.

Creating a batch has no idempotency key, so a blind retry could be billed twice. A batch is recorded before it is
sent; one that was never confirmed is looked for in the account's list, and known for ours by its requests' ids.
"""

import json
import time
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from anthropic.types.messages import MessageBatchIndividualResponse

from detecture.miner.annotators.base import Stopped
from detecture.miner.support.progress import say
from detecture.miner.support.text import counted

from .api import ERRORS, TRIES, may_have_arrived, without_key
from .job import ClaudeJob, Task
from .ledger import Batch
from .request import Order, request_for

MAX_REQUESTS = 100_000
MAX_BYTES = 48_000_000  # the API takes 256 MB, but the SDK holds several copies of a batch while it sends it
UPLOAD_SECONDS = 600.0
LISTING_DELAY = 10.0  # how long a batch that has just been taken may be missing from the list
FIRST_POLL, LONGEST_POLL = 0.5, 60.0
RESULTS_KEPT = 29 * 24 * 3600


class Batches:
    def __init__(self, job: ClaudeJob) -> None:
        self.job, self.api, self.ledger = job, job.api, job.ledger
        self._vanished_in_a_row = 0

    def send(self, tasks: Iterable[Task]) -> None:
        """Send as many of the tasks as the budget allows now. `collect` frees what they did not cost."""
        for part in self._split(tasks):
            if self._create(part) < len(part):
                if not self.ledger.open_batches():
                    raise self.job.over_budget()
                return

    def collect(self) -> Iterator[str]:
        """Wait for every open batch and settle it. Yields the key of each request."""
        if batches := self.ledger.open_batches():
            requests = counted(sum(batch.size for batch in batches), "request")
            say(f"Waiting for {requests} in batches: usually under an hour, at most a day. Ctrl-C loses nothing.")
        for batch in batches:
            keys = [charge.key for charge in self.ledger.unanswered(batch)]
            if time.time() - batch.sent_at > RESULTS_KEPT:
                self.ledger.close_batch(batch)
            elif batch.remote_id:
                self._settle(batch, self._results(batch.remote_id))
            else:
                self._recover(batch, set(keys))
            yield from keys

    def _split(self, tasks: Iterable[Task]) -> Iterator[list[tuple[Order, Any]]]:
        part: list[tuple[Order, Any]] = []
        size = 0
        for sample, order in tasks:
            request = {"custom_id": order.key, "params": request_for(sample, order, self.job.model)}
            length = len(json.dumps(request)) + 2
            if part and (len(part) == MAX_REQUESTS or size + length > MAX_BYTES):
                yield part
                part, size = [], 0
            part.append((order, request))
            size += length
        if part:
            yield part

    def _create(self, part: list[tuple[Order, Any]]) -> int:
        """Returns how many of the requests went."""
        batches, failures = self.api.client.messages.batches, 0
        while True:
            newest = self.api.patiently(lambda: next((batch.id for batch in batches.list(limit=1).data), None))
            orders = [order for order, _ in part]
            batch = self.ledger.begin_batch(orders, self.job.price.batched(), self.job.max_cost, newest)
            try:
                if requests := [request for _, request in part[: batch.size]]:
                    self.ledger.confirm_batch(batch, batches.create(requests=requests, timeout=UPLOAD_SECONDS).id)
            except ERRORS as error:
                if not may_have_arrived(error):
                    self.ledger.close_batch(batch, billed=False)
                    self.api.wait_or_stop(error, failures)
                    failures += 1
                    continue
            return batch.size

    def _recover(self, batch: Batch, keys: set[str]) -> None:
        """Settle a batch whose creation was never confirmed, or strike it out if it never arrived."""
        others = self.ledger.remote_ids()
        for delay in (0, LISTING_DELAY):
            time.sleep(delay)
            for remote_id in self.api.patiently(lambda: self._lookalikes(batch)):
                if remote_id in others:
                    continue
                results = self._results(remote_id)
                if {result.custom_id for result in results} == keys:
                    self.ledger.confirm_batch(batch, remote_id)
                    self._settle(batch, results)
                    return
                others.add(remote_id)
        self.ledger.close_batch(batch, billed=False)
        self._vanished_in_a_row += 1
        if self._vanished_in_a_row >= TRIES:
            raise Stopped("Batches do not reach Claude's API. Check the connection, or try --no-batch.")

    def _lookalikes(self, batch: Batch) -> list[str]:
        """The account's batches of this size that are newer than its record, oldest first."""
        listed = self.api.client.messages.batches.list(limit=100)
        newer = takewhile(lambda remote: remote.id != batch.newest_before, listed)
        return [remote.id for remote in newer if sum(dict(remote.request_counts).values()) == batch.size][::-1]

    def _results(self, remote_id: str) -> list[MessageBatchIndividualResponse]:
        batches, pause = self.api.client.messages.batches, FIRST_POLL
        while self.api.patiently(lambda: batches.retrieve(remote_id)).processing_status != "ended":
            time.sleep(pause)
            pause = min(1.5 * pause, LONGEST_POLL)
        return self.api.patiently(lambda: list(batches.results(remote_id)))

    def _settle(self, batch: Batch, results: list[MessageBatchIndividualResponse]) -> None:
        by_key = {response.custom_id: response.result for response in results}
        fatal = None
        with self.ledger.transaction(), self.ledger.answers.transaction():  # the answers reach the disk first
            for charge in self.ledger.unanswered(batch):
                result = by_key.get(charge.key)
                if result is None:
                    self.ledger.fail(charge.key, "the batch has no result for it")
                elif result.type == "succeeded":
                    self.ledger.settle(charge, result.message)
                elif result.type == "errored":
                    self.ledger.release(charge)
                    error = result.error.error
                    reason = without_key(f"{error.type}: {error.message}")
                    if error.type in ("billing_error", "authentication_error", "permission_error", "not_found_error"):
                        fatal = reason
                    else:
                        self.ledger.fail(charge.key, reason, for_good=error.type == "invalid_request_error")
                else:
                    self.ledger.release(charge)
                    self.ledger.fail(charge.key, f"the batch {result.type}")
                    fatal = fatal or ("it was cancelled" if result.type == "canceled" else None)
            self.ledger.close_batch(batch)
        self._vanished_in_a_row = 0
        if fatal:
            raise Stopped(f"A batch could not be finished: {fatal}. Run the command again to send the rest.")

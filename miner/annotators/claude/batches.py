"""Large jobs: the Message Batches API, at half price.

Creating a batch has no idempotency key, so a blind retry could be billed twice. A batch is recorded before it is
sent; one that was never confirmed is looked for in the account's list, and known for ours by its requests' ids.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import Any

from anthropic.types.messages import MessageBatchIndividualResponse

from detecture.miner.annotators.base import Answer, Stopped
from detecture.miner.support.progress import say
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError

from .api import ERRORS, HOPELESS, INVALID, TRIES, NotFound, may_have_arrived, mend_for, without_key
from .job import ClaudeJob, Task
from .records import Batch, Order
from .request import outcome_of, request_for

MAX_REQUESTS = 100_000
MAX_BYTES = 48_000_000  # the API takes 256 MB, but the SDK holds several copies of a batch while it sends it
UPLOAD_SECONDS = 600.0
LISTING_DELAY = 10.0  # how long a batch that has just been taken may be missing from the list
FIRST_POLL, LONGEST_POLL = 0.5, 60.0
RESULTS_KEPT = 29 * 24 * 3600
RUN_AGAIN = "Run the command again to send the rest."
Results = list[MessageBatchIndividualResponse]


class Batches:
    def __init__(self, job: ClaudeJob) -> None:
        self.job, self.api, self.ledger, self.claims = job, job.api, job.ledger, job.claims
        self._vanished_in_a_row = 0

    def send(self, tasks: Iterable[Task]) -> None:
        """Send as many of the tasks as the budget allows now. `collect` frees what they did not cost."""
        for part in self._split(tasks):
            if self._create(part) < len(part):
                if not self.ledger.open_batches():
                    raise self.job.over_budget()
                return

    def collect(self, deliver: Callable[[str], None]) -> None:
        """Wait for each of the ledger's open batches and settle it. Hands on the key of each request."""
        if batches := self.ledger.open_batches():
            _say_waiting(sum(batch.size for batch in batches), "in batches")
        for batch in batches:
            self.claims.enter_batch(batch, self.ledger.unanswered(batch))  # the cache may be newer than the batch
        for batch in batches:
            keys = [charge.key for charge in self.ledger.unanswered(batch)]
            if _is_past_keeping(batch):
                self._close(batch)
            elif found := self._find(batch, set(keys)):
                self._settle(self.ledger.confirm_batch(batch, found[0]), found[1])
            else:
                self._close(batch, billed=False)
                self._vanished_in_a_row += 1
                if self._vanished_in_a_row >= TRIES:
                    raise Stopped("Batches do not reach Claude's API. Check the connection, or try --no-batch.")
            for key in keys:
                deliver(key)

    def await_others(self, keys: set[str]) -> None:
        """Wait until no other job is buying these requests, and collect its batches. They stay on its own bill."""
        if claims := self.claims.of_others(keys):
            _say_waiting(len(claims), "that another job has ordered")
        while claims:
            batches = {claim.collectable for claim in claims if claim.collectable}
            for batch in batches:
                self._collect_for_another(batch)
            time.sleep(0 if batches else FIRST_POLL)
            claims = self.claims.of_others(keys)

    def _collect_for_another(self, batch: Batch) -> None:
        n_regions, found = self.claims.in_batch(batch), None
        try:
            found = self._find(batch, set(n_regions)) if n_regions and not _is_past_keeping(batch) else None
        except NotFound:
            say(f"The batch {batch.remote_id} was deleted, or is another workspace's. Its requests are sent anew.")
        outcomes = {
            one.custom_id: outcome_of(one.result.message, n_regions[one.custom_id])
            for one in (found[1] if found else ())
            if one.result.type == "succeeded" and one.custom_id in n_regions
        }
        self.job.cache.put({key: outcome for key, outcome in outcomes.items() if isinstance(outcome, Answer)})
        self.claims.forget_batch(batch)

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
            if not batch.size:
                return 0
            try:
                self.job.account.cover()
                self.claims.enter_batch(batch, charges := self.ledger.unanswered(batch))
            except OSError, DetectureError:
                self.ledger.close_batch(batch, billed=False)
                raise
            try:
                remote = batches.create(requests=[request for _, request in part[: batch.size]], timeout=UPLOAD_SECONDS)
                self.claims.enter_batch(self.ledger.confirm_batch(batch, remote.id), charges)
            except ERRORS as error:
                if not may_have_arrived(error):
                    self.ledger.close_batch(batch, billed=False)
                    self.claims.leave_batch(batch)
                    self.api.wait_or_stop(error, failures)
                    failures += 1
                    continue
            return batch.size

    def _find(self, batch: Batch, keys: set[str]) -> tuple[str, Results] | None:
        """A batch's id and results, even if its creation was never confirmed. None if it never arrived."""
        if batch.remote_id:
            return batch.remote_id, self._results(batch.remote_id)
        others = self.ledger.remote_ids()
        for delay in (0, LISTING_DELAY):
            time.sleep(delay)
            for remote_id in self.api.patiently(lambda: self._lookalikes(batch)):
                if remote_id in others:
                    continue
                results = self._results(remote_id)
                if {result.custom_id for result in results} >= keys:
                    return remote_id, results
                others.add(remote_id)
        return None

    def _lookalikes(self, batch: Batch) -> list[str]:
        """The account's batches of this size that are newer than its record, oldest first."""
        listed = self.api.client.messages.batches.list(limit=100)
        newer = takewhile(lambda remote: remote.id != batch.newest_before, listed)
        return [remote.id for remote in newer if sum(dict(remote.request_counts).values()) == batch.size][::-1]

    def _results(self, remote_id: str) -> Results:
        batches, pause = self.api.client.messages.batches, FIRST_POLL
        while self.api.patiently(lambda: batches.retrieve(remote_id)).processing_status != "ended":
            time.sleep(pause)
            pause = min(1.5 * pause, LONGEST_POLL)
        return self.api.patiently(lambda: list(batches.results(remote_id)))

    def _settle(self, batch: Batch, results: Results) -> None:
        by_key = {response.custom_id: response.result for response in results}
        fatal, invalid = None, 0
        with self.ledger.transaction():
            for charge in self.ledger.unanswered(batch):
                result = by_key.get(charge.key)
                if result is None:
                    self.ledger.fail(charge.key, "the batch has no result for it")
                elif result.type == "succeeded":
                    self.ledger.settle(charge, result.message.usage, outcome_of(result.message, charge.n_regions))
                elif result.type == "errored":
                    self.ledger.release(charge)
                    error = result.error.error
                    reason, for_good = without_key(f"{error.type}: {error.message}"), error.type == INVALID
                    invalid += for_good
                    if (mend := mend_for(error.type, error.message)) or invalid == batch.size >= HOPELESS:
                        fatal = f"{reason}. {mend or RUN_AGAIN}"
                    else:
                        self.ledger.fail(charge.key, reason, for_good)
                else:
                    self.ledger.release(charge)
                    self.ledger.fail(charge.key, f"the batch {result.type}")
                    fatal = fatal or (f"it was cancelled. {RUN_AGAIN}" if result.type == "canceled" else None)
            self.ledger.close_batch(batch)
        self.ledger.hand_over(self.job.cache)
        self.claims.forget_batch(batch)
        self._vanished_in_a_row = 0
        if fatal:
            raise Stopped(f"A batch could not be finished: {fatal}")

    def _close(self, batch: Batch, billed: bool = True) -> None:
        self.ledger.close_batch(batch, billed)
        self.claims.forget_batch(batch)


def _is_past_keeping(batch: Batch) -> bool:
    return time.time() - batch.sent_at > RESULTS_KEPT


def _say_waiting(n_requests: int, which: str) -> None:
    say(
        f"Waiting for {counted(n_requests, 'request')} {which}: usually under an hour, at most a day. "
        "Ctrl-C loses nothing."
    )

"""Which samples wait for which request. Samples with the same photo and regions share one."""

from collections import defaultdict
from collections.abc import Iterator

from detecture.miner.annotators.base import Answer, BadAnswer, Samples, Save
from detecture.schemas import Sample

from .job import ClaudeJob, Task
from .records import Order
from .request import order_for


class Plan:
    def __init__(self, samples: Samples, job: ClaudeJob, name: str, save: Save) -> None:
        self._samples, self._job, self._name, self._save = samples, job, name, save
        self._keys: list[str] = []
        self._waiting: dict[str, list[Sample]] = defaultdict(list)
        self.orders: dict[str, Order] = {}
        for sample in samples:
            order = order_for(sample, job.model)
            self._keys.append(order.key)
            self._waiting[order.key].append(sample.replace(image=b"", label_map=b"", regions=[]))
            self.orders[order.key] = order
        self.n_stored = sum(job.answer(key) is not None for key in self.orders)

    def unsent(self) -> list[Order]:
        ledger = self._job.ledger
        in_flight = {charge.key for batch in ledger.open_batches() for charge in ledger.unanswered(batch)}
        return [self.orders[key] for key in self._waiting if key not in in_flight and self._job.is_wanted(key)]

    def tasks(self, orders: list[Order]) -> Iterator[Task]:
        left = {order.key: order for order in orders}
        return ((sample, left.pop(key)) for sample, key in zip(self._samples, self._keys, strict=True) if key in left)

    def deliver(self, key: str) -> None:
        """Save the samples that wait for a key, if it has an answer."""
        if key in self._waiting and (answer := self._job.answer(key)):
            self._hand_out(key, answer)

    def deliver_answered(self) -> None:
        for key in list(self._waiting):
            self.deliver(key)

    def deliver_failures(self) -> None:
        """Only for a job that came to its end: until then, what failed may be the account and not the sample."""
        for key in list(self._waiting):
            self._hand_out(key, BadAnswer(self._job.ledger.given_up(key) or "no answer came"))

    def _hand_out(self, key: str, outcome: Answer | BadAnswer) -> None:
        self._job.account.mark_used()
        for sample in self._waiting.pop(key):
            self._save(outcome.about(sample, self._name))

"""Which samples wait for which request. Samples with the same photo and regions share one."""

from collections import defaultdict
from collections.abc import Iterator

from detecture.miner.annotators.base import BadAnswer, Samples, Save
from detecture.schemas import Sample

from .job import ClaudeJob, Task
from .request import Order, order_for


class Plan:
    def __init__(self, samples: Samples, job: ClaudeJob, name: str, save: Save) -> None:
        self._samples, self._ledger, self._name, self._save = samples, job.ledger, name, save
        self._keys: list[str] = []
        self._waiting: dict[str, list[Sample]] = defaultdict(list)
        self.orders: dict[str, Order] = {}
        for sample in samples:
            order = order_for(sample, job.model)
            self._keys.append(order.key)
            self._waiting[order.key].append(sample.replace(image=b"", label_map=b"", regions=[]))
            self.orders[order.key] = order
        self.n_stored = sum(self._ledger.answers.get(key) is not None for key in self.orders)

    def unsent(self) -> list[Order]:
        ledger = self._ledger
        in_flight = {charge.key for batch in ledger.open_batches() for charge in ledger.unanswered(batch)}
        return [self.orders[key] for key in self._waiting if key not in in_flight and ledger.is_wanted(key)]

    def tasks(self, orders: list[Order]) -> Iterator[Task]:
        left = {order.key: order for order in orders}
        return ((sample, left.pop(key)) for sample, key in zip(self._samples, self._keys, strict=True) if key in left)

    def deliver(self, key: str, otherwise: str | None = None) -> None:
        """Save the samples that wait for a key, if it has an answer or a reason for none."""
        reason = self._ledger.given_up(key) or otherwise
        if outcome := self._ledger.answers.get(key) or (BadAnswer(reason) if reason else None):
            for sample in self._waiting.pop(key, ()):
                self._save(outcome.about(sample, self._name))

    def deliver_rest(self, reason: str) -> None:
        for key in list(self._waiting):
            self.deliver(key, reason)

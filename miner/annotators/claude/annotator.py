"""The Claude annotator: plan the job, state its cost, send it one way or the other, and hand back the answers."""

import json
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from detecture.miner.annotators.base import Bill, Samples, Save, Stopped
from detecture.miner.support.progress import say
from detecture.miner.support.text import counted
from detecture.schemas import DetectureError
from detecture.schemas.files import write_file

from .api import Api
from .batches import Batches
from .calls import Calls
from .job import ClaudeJob, dollars
from .ledger import Ledger
from .options import BATCH_FROM, DEFAULT_MAX_COST, PAPER_MODEL, PRICES, ClaudeOptions, Price
from .plan import Plan
from .request import Order, order_for, pictures_for, request_for

LEDGER, DRY_RUN = "claude.sqlite", "dry_run"


class ClaudeAnnotator:
    """`folder` is where the job's ledger is kept, which is what lets it resume and hold to its budget."""

    def __init__(self, folder: Path, options: ClaudeOptions | None = None) -> None:
        self.folder, self.options = folder, options or ClaudeOptions()
        self._estimate: float | None = None
        with closing(Ledger(self._ledger_path(writing=False))) as ledger:
            before = ledger.settings()
        self.model = self.options.model or before.get("model", PAPER_MODEL)
        self.name = f"claude:{self.model}"
        given = self.options.max_cost
        self.max_cost = before.get("max_cost", DEFAULT_MAX_COST) if given is None else given
        self._prices = before.get("prices", {}) | ({self.model: self.options.price} if self.options.price else {})
        if not (price := self._prices.get(self.model) or PRICES.get(self.model)):
            raise DetectureError(
                f"The price of {self.model} is not known, so no limit could hold. "
                "Give --price INPUT OUTPUT, in dollars for a million tokens."
            )
        self.price = Price(*price)

    def annotate(self, samples: Samples, save: Save) -> Bill:
        with closing(Ledger(self._ledger_path(writing=not self.options.dry_run))) as ledger:
            job = ClaudeJob(Api(self.options.timeout), ledger, self.model, self.price, self.max_cost)
            plan = Plan(samples, job, self.name, save)
            if self.options.dry_run:
                self._state_cost(job, plan.unsent(), plan)
                self._save_example(samples)
                return Bill(self._estimate)
            ledger.remember(model=self.model, max_cost=self.max_cost, prices=self._prices)
            try:
                with closing(self._work(job, plan)) as news:
                    for key in news:
                        plan.deliver(key)
                plan.deliver_rest("no answer came")  # another run may have stored an answer meanwhile
                ledger.end_job()
            except DetectureError as stop:
                plan.deliver_rest(str(stop))
                stopped = Stopped(str(stop))
                stopped.bill = Bill(self._estimate, ledger.spending())
                raise stopped from None
            except KeyboardInterrupt:
                plan.deliver_rest("interrupted")
                raise
            return Bill(self._estimate, ledger.spending())

    def _work(self, job: ClaudeJob, plan: Plan) -> Generator[str, None, None]:
        """Rounds of sending and collecting, until every request is answered or given up. Yields keys with news."""
        yield from list(plan.orders)  # whatever was paid for before
        calls, batches = Calls(job, self.options.concurrency), Batches(job)
        while (orders := plan.unsent()) or job.ledger.open_batches():
            batched, estimate = self._state_cost(job, orders, plan) if orders else (False, 0.0)
            if orders and job.ledger.committed + estimate > job.max_cost:
                if not job.ledger.open_batches():
                    raise job.over_budget(estimate)
            elif batched:
                batches.send(plan.tasks(orders))
            else:
                yield from calls.send(plan.tasks(orders))
            yield from batches.collect()

    def _state_cost(self, job: ClaudeJob, orders: list[Order], plan: Plan) -> tuple[bool, float]:
        batched = len(orders) >= BATCH_FROM if self.options.batch is None else self.options.batch
        tokens = sum(order.input_tokens for order in orders), sum(order.output_tokens for order in orders)
        estimate = (job.price.batched() if batched else job.price).cost(*tokens)
        reused = ""
        if self._estimate is None:
            self._estimate = estimate
            reused = f" Stored answers: {plan.n_stored:,}." if plan.n_stored else ""
        say(
            f"Estimated cost: {dollars(estimate)} for {counted(len(orders), 'request')} to {job.model}, "
            f"{'in batches at half price' if batched else 'as concurrent calls'} "
            f"({tokens[0]:,} tokens in, {tokens[1]:,} out). "
            f"This run has used {dollars(job.ledger.committed)} of its limit of {dollars(job.max_cost)}.{reused}"
        )
        return batched, estimate

    def _save_example(self, samples: Samples) -> None:
        if sample := next(iter(samples), None):
            folder, request = self.folder / DRY_RUN, request_for(sample, order_for(sample, self.model), self.model)
            write_file(folder / "request.json", json.dumps(request, indent=2))
            for name, picture in zip(("photo.jpg", "overlay.jpg"), pictures_for(sample), strict=True):
                write_file(folder / name, picture)
            say(f"Nothing was sent. The request for {sample.id}, with its photo and overlay, is in {folder}.")

    def _ledger_path(self, writing: bool) -> Path | None:
        return self.folder / LEDGER if writing or (self.folder / LEDGER).exists() else None

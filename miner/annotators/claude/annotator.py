"""The Claude annotator: plan the job, state its cost, send it one way or the other, and hand back the answers."""

import json
from contextlib import closing, suppress
from pathlib import Path

from detecture.miner.annotators.base import Bill, Samples, Save, Stopped
from detecture.miner.support.progress import say
from detecture.miner.support.text import counted
from detecture.miner.support.timeouts import LONGEST_WAIT
from detecture.schemas import DetectureError
from detecture.schemas.files import write_file

from .account import Account
from .api import Api
from .batches import Batches
from .calls import Calls
from .claims import Claims
from .job import ClaudeJob
from .options import BATCH_FROM, PAPER_MODEL, PRICES, ClaudeOptions, Price, dollars
from .plan import Plan
from .records import Order
from .request import order_for, pictures_for, request_for
from .store import AnswerCache

DRY_RUN = "dry_run"


class ClaudeAnnotator:
    """`folder` keeps the account, which lets a job resume and hold to its limit. With None, the process keeps it."""

    def __init__(self, folder: Path | None, options: ClaudeOptions | None = None) -> None:
        self.folder, self.options = folder, options or ClaudeOptions()
        self._estimate: float | None = None
        before = Account(folder).before
        self.model = self.options.model or before.model or PAPER_MODEL
        self.name = f"claude:{self.model}"
        self._prices = before.prices | ({self.model: self.options.price} if self.options.price else {})
        if not (price := self._prices.get(self.model) or PRICES.get(self.model)):
            raise DetectureError(
                f"The price of {self.model} is not known, so no limit could hold. "
                "Give --price INPUT OUTPUT, in dollars for a million tokens."
            )
        self.price = Price(*price)

    def annotate(self, samples: Samples, save: Save) -> Bill:
        account, limit, self._estimate = Account(self.folder), self.options.max_cost, None
        max_cost = account.before.max_cost if limit is None else limit
        terms = account.before.replace(model=self.model, max_cost=max_cost, prices=self._prices)
        with account.open(terms, limit is not None, self.options.dry_run), closing(AnswerCache()) as cache:
            api = Api(min(self.options.timeout, LONGEST_WAIT))
            job = ClaudeJob(api, account, cache, Claims(cache), self.model, self.price, max_cost)
            if self.options.dry_run:
                self._rehearse(job, Plan(samples, job, self.name, save), samples)
                return Bill(self._estimate)
            job.ledger.hand_over(cache)
            job.ledger.forgive(unpaid_only=True)
            plan = Plan(samples, job, self.name, save)
            try:
                self._work(job, plan)
                plan.deliver_failures()
                job.ledger.forgive()
                job.ledger.hand_over(cache)
            except DetectureError as stop:
                with suppress(DetectureError):  # a store that failed may fail again, and has been named
                    plan.deliver_answered()
                    job.ledger.forgive()
                stopped = Stopped(str(stop))
                stopped.bill = Bill(self._estimate, job.ledger.spending())
                raise stopped from None
            return Bill(self._estimate, job.ledger.spending())

    def _work(self, job: ClaudeJob, plan: Plan) -> None:
        """Rounds of sending and collecting, until every request is answered or given up."""
        calls, batches = Calls(job, self.options.concurrency), Batches(job)
        plan.deliver_answered()  # whatever was paid for before
        while (wanted := plan.unsent()) or job.ledger.open_batches():
            try:
                orders = job.claims.take(wanted)
                batched, estimate = self._state_cost(job, orders, plan) if orders else (False, 0.0)
                if orders and job.ledger.committed + estimate > job.max_cost:
                    if not job.ledger.open_batches():
                        raise job.over_budget(estimate)
                elif orders and batched:
                    batches.send(plan.tasks(orders))
                elif orders:
                    calls.send(plan.tasks(orders), plan.deliver)
            finally:
                job.claims.release()
            batches.collect(plan.deliver)
            batches.await_others({order.key for order in wanted})
            plan.deliver_answered()
        plan.deliver_answered()  # another run may have stored an answer meanwhile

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
            f"This {job.usage()}.{reused}"
        )
        return batched, estimate

    def _rehearse(self, job: ClaudeJob, plan: Plan, samples: Samples) -> None:
        """State the cost, and save one request as it would be sent."""
        wanted = plan.unsent()
        claimed = {claim.key for claim in job.claims.of_others({order.key for order in wanted})}
        self._state_cost(job, [order for order in wanted if order.key not in claimed], plan)
        if self.folder and (sample := next(iter(samples), None)):
            folder, request = self.folder / DRY_RUN, request_for(sample, order_for(sample, self.model), self.model)
            write_file(folder / "request.json", json.dumps(request, indent=2))
            for name, picture in zip(("photo.jpg", "overlay.jpg"), pictures_for(sample), strict=True):
                write_file(folder / name, picture)
            say(f"Nothing was sent. The request for {sample.id}, with its photo and overlay, is in {folder}.")

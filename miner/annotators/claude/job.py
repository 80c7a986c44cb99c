"""What both ways of sending requests work with."""

from dataclasses import dataclass

from detecture.miner.annotators.base import Stopped
from detecture.schemas import Sample

from .api import Api
from .ledger import Ledger
from .options import Price
from .request import Order

Task = tuple[Sample, Order]


@dataclass(frozen=True)
class ClaudeJob:
    api: Api
    ledger: Ledger
    model: str
    price: Price  # unbatched
    max_cost: float

    def over_budget(self, needed: float | None = None) -> Stopped:
        rest = f"The rest would cost about {dollars(needed)}" if needed else "The next request could pass the limit"
        return Stopped(
            f"{rest}, and this run has used {dollars(self.ledger.committed)} of its limit of "
            f"{dollars(self.max_cost)}. Raise --max-cost to go on."
        )


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.095 or amount < 1e-9 else f"${amount:.4f}"

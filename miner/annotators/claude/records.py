"""What an account is made of."""

from typing import Any, NamedTuple

from pydantic import ConfigDict, Field, field_serializer

from detecture.miner.annotators.base import Spending
from detecture.schemas.base import Record

from .options import DEFAULT_MAX_COST

NOTHING = Spending(0, 0, 0, 0.0, 0.0)


class Order(NamedTuple):
    """A request, less its pictures."""

    key: str  # of the photo, regions, prompt and model: 64 characters, so it serves as a batch's `custom_id`
    n_regions: int
    input_tokens: int  # estimated
    output_tokens: int  # estimated
    max_tokens: int


class Charge(NamedTuple):
    id: int
    key: str
    n_regions: int
    input_price: float
    output_price: float
    dollars: float


class Batch(NamedTuple):
    id: int
    size: int
    sent_at: float
    newest_before: str | None  # the account's newest batch just before this one was sent
    remote_id: str | None  # None until the API has confirmed it


class Budget(Record):
    model_config = ConfigDict(allow_inf_nan=False)

    revision: int  # rises whenever it is written, so that a ledger that has fallen behind is known
    max_cost: float
    model: str | None = None
    prices: dict[str, tuple[float, float]] = {}  # those that the user gave, by model
    spending: Spending
    in_batches: int = Field(default=0, exclude=True)  # requests; only the ledger knows

    @property
    def committed(self) -> float:
        return self.spending.dollars + self.spending.unconfirmed_dollars

    @field_serializer("spending")
    def _with_names(self, spending: Spending) -> dict[str, Any]:
        return spending._asdict()


UNUSED = Budget(revision=0, max_cost=DEFAULT_MAX_COST, spending=NOTHING)

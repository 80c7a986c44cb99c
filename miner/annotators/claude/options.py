"""What a user can choose about Claude, and what each model costs."""

import math
import os
from dataclasses import dataclass
from typing import NamedTuple

from detecture.schemas import DetectureError

PAPER_MODEL = "claude-haiku-4-5-20251001"
DEFAULT_MAX_COST = 5.0
BATCH_FROM = 500  # samples


class Price(NamedTuple):
    """Dollars for a million tokens."""

    input: float
    output: float

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6

    def batched(self) -> Price:
        return Price(self.input / 2, self.output / 2)


PRICES = {PAPER_MODEL: Price(1, 5), "claude-haiku-4-5": Price(1, 5), "claude-haiku-5-5": Price(0.10, 0.50)}


@dataclass(frozen=True)
class ClaudeOptions:
    """`model`, `price` and `max_cost` are remembered by the run: None means as before, or else the default."""

    model: str | None = None
    price: tuple[float, float] | None = None  # dollars for a million input and output tokens, unbatched
    max_cost: float | None = None  # dollars, for all that this run ever spends, or all of a process's `segment` calls
    batch: bool | None = None  # None: batches for `BATCH_FROM` samples or more
    dry_run: bool = False
    concurrency: int = 32
    timeout: float = 60.0  # seconds, for one call

    def __post_init__(self) -> None:
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise DetectureError("--max-cost must be a number of dollars, 0 or more.")
        if self.price is not None and not all(0 < dollars < math.inf for dollars in self.price):
            raise DetectureError("--price takes two numbers above 0: dollars for a million input and output tokens.")
        if not (1 <= self.concurrency <= 256 and self.timeout > 0):
            raise DetectureError("--concurrency must be from 1 to 256, and --timeout above 0.")


def api_key() -> str:
    return os.environ.get("ANTHROPIC_API_KEY", "").strip()


def workspace_id() -> str:
    return os.environ.get("ANTHROPIC_WORKSPACE_ID", "").strip()


def require_key() -> None:
    """All that can be known of the credentials without a request."""
    if not api_key():
        raise DetectureError("ANTHROPIC_API_KEY is not set. Set it, or describe offline with --annotator measured.")
    for name, value in (("ANTHROPIC_API_KEY", api_key()), ("ANTHROPIC_WORKSPACE_ID", workspace_id())):
        if not (value.isascii() and value.isprintable()):
            raise DetectureError(f"{name} holds characters that do not belong in it. Copy it again.")


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.095 or amount < 1e-9 else f"${amount:.4f}"

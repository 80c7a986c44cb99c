"""The connection to the API: which errors stop a job, which pass, and how long to wait for them to."""

import random
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

import anthropic
import httpx2

from detecture.miner.annotators.base import Stopped

from .options import api_key

T = TypeVar("T")
ERRORS = (anthropic.APIError, httpx2.HTTPError)  # the second comes from reading a batch's results
TRIES = 6
FIRST_WAIT, LONGEST_WAIT = 0.5, 300.0
_MENDS = {
    401: "Check ANTHROPIC_API_KEY.",
    402: "Check the account's billing.",
    403: "Check what this key may do.",
    404: "Check --model, and that the key is of the same workspace as before.",
}


class Api:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.stopping = threading.Event()
        self._quiet_until = 0.0

    @cached_property
    def client(self) -> anthropic.Anthropic:
        """The SDK's own retries are off: each could be billed, so each must pass the ledger."""
        if not api_key():
            raise Stopped("ANTHROPIC_API_KEY is not set. Set it, or describe offline with --annotator measured.")
        if not (api_key().isascii() and api_key().isprintable()):
            raise Stopped("ANTHROPIC_API_KEY holds characters that no key has. Copy it again.")
        return anthropic.Anthropic(api_key=api_key(), max_retries=0, timeout=self.timeout)

    def wait_turn(self) -> bool:
        """Wait out a rate limit that any thread has met. False if the job is stopping."""
        while (seconds := self._quiet_until - time.monotonic()) > 0:
            if self.stopping.wait(seconds * random.uniform(1, 1.3)):
                break
        return not self.stopping.is_set()

    def back_off(self, error: Exception, failures: int) -> None:
        seconds = FIRST_WAIT * 2 ** min(failures, TRIES) * random.uniform(0.75, 1)
        if isinstance(error, anthropic.APIStatusError):
            with suppress(KeyError, ValueError):
                seconds = float(error.response.headers["retry-after"])
        if seconds > LONGEST_WAIT:
            raise Stopped(f"The API asks for a pause of {seconds:.0f} s ({summary(error)}). Run again after that.")
        if status(error) == 429:  # the limit is the account's, so every thread pauses
            self._quiet_until = max(self._quiet_until, time.monotonic() + seconds)
        else:
            self.stopping.wait(seconds)

    def patiently(self, request: Callable[[], T]) -> T:
        """Make a request that costs nothing and can be repeated."""
        failures = 0
        while True:
            self.wait_turn()
            try:
                return request()
            except ERRORS as error:
                self.wait_or_stop(error, failures)
                failures += 1

    def wait_or_stop(self, error: Exception, failures: int) -> None:
        """Wait before another try, or stop the job if there is no point in one."""
        stop_if_fatal(error)
        if not is_passing(error) or failures + 1 >= TRIES:
            raise keeps_failing(error)
        self.back_off(error, failures)


def status(error: Exception) -> int | None:
    return error.status_code if isinstance(error, anthropic.APIStatusError) else None


def stop_if_fatal(error: Exception) -> None:
    if not isinstance(error, anthropic.APIStatusError):
        return
    if "spend_limit" in (error.error_code or "") or error.type == "billing_error":
        raise Stopped(f"The account has reached its spend limit: {summary(error)}. Raise it, then run again.")
    if error.status_code in _MENDS:
        raise Stopped(f"Claude's API refused the request: {summary(error)}. {_MENDS[error.status_code]}")


def keeps_failing(error: Exception) -> Stopped:
    return Stopped(f"Claude's API keeps failing: {summary(error)}. Run the command again to resume.")


def is_passing(error: Exception) -> bool:
    code = status(error)
    return code is None or code in (408, 409, 429) or code >= 500


def never_connected(error: Exception) -> bool:
    return isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)


def may_have_arrived(error: Exception) -> bool:
    """Whether the API may have taken the request, and only its reply was lost."""
    return not never_connected(error) and status(error) in (None, 408, 500, 502, 504)


def summary(error: Exception) -> str:
    if isinstance(error, anthropic.APIStatusError):
        return without_key(f"{error.status_code} {error.api_message or error.type or ''}")
    return "the request timed out" if isinstance(error, anthropic.APITimeoutError) else "the connection failed"


def without_key(message: str) -> str:
    """A server's words, short and safe to store: a proxy may quote the key back."""
    return (message.replace(api_key(), "[key]") if api_key() else message)[:300].strip(" .")

"""The connection to the API: which errors stop a job, which pass, and how long to wait for them to."""

import random
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import anthropic
import httpx2

from detecture.miner.annotators.base import Stopped

from .options import api_key, require_key, workspace_id

ERRORS = (anthropic.APIError, httpx2.HTTPError)  # the second comes from reading a batch's results
TRIES = 6
FIRST_WAIT, LONGEST_WAIT = 0.5, 300.0
HOPELESS = 8  # so many samples in a row fail only when the fault is not theirs
INVALID = "invalid_request_error"
_KINDS = {401: "authentication_error", 402: "billing_error", 403: "permission_error", 404: "not_found_error"}
_MENDS = {
    "authentication_error": "Check ANTHROPIC_API_KEY.",
    "billing_error": "Check the account's billing and its spend limit.",
    "permission_error": "Check what this key may do.",
    "not_found_error": "Check --model, and that the key and ANTHROPIC_WORKSPACE_ID name the same workspace as before.",
}
_RAISE_THE_LIMIT = "Raise the account's spend limit, then run again."
# These come as `invalid_request_error`, as a bad picture does, and only their words tell them from one.
_MENDS_BY_WORDS = {
    "credit": "Add credit to the account, then run again.",
    "(usage|spend|spending) limit": _RAISE_THE_LIMIT,
    "workspace": "Set ANTHROPIC_WORKSPACE_ID to the id of a workspace that this key may use.",
    "billing|organi[sz]ation|account": "Mend the account, then run again.",
}


class NotFound(Stopped):
    """The API knows no such model or batch."""


class Api:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.stopping = threading.Event()
        self._quiet_until = 0.0

    @cached_property
    def client(self) -> anthropic.Anthropic:
        """The SDK's own retries are off: each could be billed, so each must pass the ledger."""
        require_key()
        headers = {"anthropic-workspace-id": workspace_id()} if workspace_id() else None
        return anthropic.Anthropic(api_key=api_key(), max_retries=0, timeout=self.timeout, default_headers=headers)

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

    def patiently[T](self, request: Callable[[], T]) -> T:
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


def mend_for(kind: str | None, message: str) -> str | None:
    """What the user must do, if an error lies in the account and so would meet every request."""
    if kind != INVALID:
        return _MENDS.get(kind or "")
    return next((mend for words, mend in _MENDS_BY_WORDS.items() if re.search(words, message, re.IGNORECASE)), None)


def stop_if_fatal(error: Exception) -> None:
    if not isinstance(error, anthropic.APIStatusError):
        return
    kind = _KINDS.get(error.status_code, error.type)
    if mend := _RAISE_THE_LIMIT if "spend_limit" in (error.error_code or "") else mend_for(kind, summary(error)):
        stop = NotFound if error.status_code == 404 else Stopped
        raise stop(f"Claude's API refused the request: {summary(error)}. {mend}")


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

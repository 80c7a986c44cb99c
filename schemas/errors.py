"""The error that reaches users as a message, not as a traceback."""

from pydantic import ValidationError


class DetectureError(Exception):
    """Something the user can mend. The message names the file, the cause and the mend."""


def first_problem(error: ValidationError) -> str:
    """One line for a failed validation: where, and what is wrong there."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {problem['msg']}" if place else problem["msg"]


def check_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise DetectureError("--limit must be at least 1.")

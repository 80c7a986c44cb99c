"""The file that the review page saves, and the run's record of when each thing was last decided."""

import json
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, ConfigDict, Field, StrictBool, TypeAdapter, ValidationError

from detecture.schemas import Description, DetectureError, Run
from detecture.schemas.base import Record, digest_of
from detecture.schemas.errors import first_problem
from detecture.schemas.files import write_file

MAX_BYTES = 64 << 20  # some 200,000 edits
WHOLE_SAMPLE = 0  # stands in for a label, where a drop is filed beside edits

Times = dict[str, dict[int, AwareDatetime]]  # by id, then by label
_TIMES = TypeAdapter(Times)


class Change(Record):
    model_config = ConfigDict(extra="forbid")  # a mistyped key must not pass for a default

    id: str
    digest: str
    at: AwareDatetime


class Drop(Change):
    dropped: StrictBool

    @property
    def label(self) -> int:
        return WHOLE_SAMPLE


class Rewording(Change):
    label: int = Field(gt=WHOLE_SAMPLE)
    description: Description | None  # None gives the region its annotator's text back


class SavedChanges(Record):
    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1]
    run: str  # its folder's name, for messages
    run_key: str
    drops: list[Drop] = []
    edits: list[Rewording] = []


def run_key(run: Run) -> str:
    """Tells runs apart by their settings, so that it outlasts moving the folder and describing it again."""
    settings = run.info.model_dump(mode="json", include={"source", "split", "recipe", "settings", "augmentation"})
    return digest_of(json.dumps(settings, sort_keys=True).encode())[:16]


def read_changes(path: Path) -> SavedChanges:
    mend = "Correct it, or save the decisions from the review page again."
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise DetectureError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a file of decisions.")
    try:
        return SavedChanges.model_validate(json.loads(content))  # from bytes, so a BOM or UTF-16 does no harm
    except ValidationError as error:
        raise DetectureError(f"{path} is not a file of decisions ({first_problem(error)}). {mend}") from None
    except UnicodeDecodeError:
        raise DetectureError(f"{path} is not UTF-8 text. Save it again with the UTF-8 encoding.") from None
    except (ValueError, RecursionError) as error:
        raise DetectureError(f"{path} is not valid JSON ({error}). {mend}") from None


def read_times(run: Run) -> Times:
    path = _times_path(run)
    try:
        return _TIMES.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError:
        raise DetectureError(f"{path} is damaged. Restore it, or delete it: the decisions themselves stay.") from None


def write_times(run: Run, times: Times) -> None:
    write_file(_times_path(run), _TIMES.dump_json(times))


def _times_path(run: Run) -> Path:
    return run.decisions.folder / "times.json"

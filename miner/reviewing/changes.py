"""The file of decisions that the review page saves."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, ConfigDict, Field, StrictBool, ValidationError

from detecture.schemas import Description, DetectureError, Run
from detecture.schemas.base import Record, digest_of
from detecture.schemas.errors import first_problem

from .history import ACCEPTED, DROPPED, REGIONS, Value, parts_of
from .merging import Change
from .rules import tidied

MAX_BYTES = 64 << 20  # some 100,000 edits
Targets = Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1)]  # as `Decision.regions`


class SavedRecord(Record):
    model_config = ConfigDict(extra="forbid")  # a mistyped key must not pass for a default


class Forerunner[Decided](SavedRecord):
    at: AwareDatetime
    value: Decided | None


class SavedChange(SavedRecord):
    id: str
    digest: str
    at: AwareDatetime


class Drop(SavedChange):
    dropped: StrictBool

    def change(self) -> Change:
        return Change(self.id, self.digest, DROPPED, self.at, self.dropped)


class Acceptance(SavedChange):
    accepted: StrictBool

    def change(self) -> Change:
        return Change(self.id, self.digest, ACCEPTED, self.at, self.accepted)


class Regrouping(SavedChange):
    regions: Targets | None  # None gives the sample its mined regions back
    was: Targets | None = None
    earlier: list[Forerunner[Targets]] = []

    def change(self) -> Change:
        def value(targets: Value) -> Value:
            return targets if targets and targets != list(range(1, len(targets) + 1)) else None

        earlier, blind = {one.at: value(one.value) for one in self.earlier}, "was" not in self.model_fields_set
        return Change(
            self.id, self.digest, REGIONS, self.at, value(self.regions), value(self.was), earlier, None, blind
        )


class Rewording(SavedChange):
    label: int = Field(gt=0)
    description: Description | None  # None gives the region its annotator's text back
    was: Description | None = None
    earlier: list[Forerunner[Description]] = []
    original: Description | None = None

    def change(self) -> Change:
        return Change(
            self.id,
            self.digest,
            str(self.label),
            self.at,
            self.description and tidied(parts_of(self.description)),
            parts_of(self.was),
            {one.at: parts_of(one.value) for one in self.earlier},
            parts_of(self.original),
            blind="was" not in self.model_fields_set,
        )


class SavedChanges(SavedRecord):
    format_version: Literal[1, 2]
    run: str  # its folder's name, for messages
    run_key: str
    drops: list[Drop] = []
    accepts: list[Acceptance] = []
    regions: list[Regrouping] = []
    edits: list[Rewording] = []

    def changes(self) -> list[Change]:
        return [one.change() for some in (self.drops, self.accepts, self.regions, self.edits) for one in some]

    def may_be_from(self, run: Run) -> bool:
        """Version 1 made its key from the threshold too, so that key rules out no run."""
        return self.format_version == 1 or self.run_key == run_key(run)


def run_key(run: Run) -> str:
    """Tells runs apart by their settings, so that it outlasts moving, describing again and another threshold."""
    settings = run.info.model_dump(mode="json", include={"source", "split", "settings", "augmentation"})
    return digest_of(json.dumps([settings, run.info.recipe["name"]], sort_keys=True).encode())[:16]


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

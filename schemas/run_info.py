"""What a run says of itself in `run.json`."""

from typing import Any, Literal

from pydantic import model_validator

from .base import Record
from .folders import RUN_MARKER, FolderInfo


class Counts(Record):
    images: int
    read: int
    accepted: int
    rejected: dict[str, int]  # by reason


class RunInfo(FolderInfo):
    MARKER = RUN_MARKER
    KIND = "run"

    tool_version: str
    source: str
    split: str
    root: str | None  # where the corpus lay; never exported
    public: bool  # proved by its content to be a public corpus, whose photos `auto` may send to Claude
    terms: str  # its key in `detecture.data_cards.TERMS`
    labelled_by: Literal["corpus", "model"] = "corpus"
    recipe: dict[str, Any]
    settings: dict[str, Any]  # whatever else shapes the rows: limit, score-only, classes, the source's options
    augmentation: dict[str, Any] | None = None
    annotator: str
    annotator_model: str | None = None  # a local annotator's Hub id or folder; never exported
    counts: Counts | None = None  # None until every shard is written

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """Version 1 took a corpus for public by its file names."""
        return fields | {"public": False} if fields.get("format_version") == 1 else fields

    def identity(self) -> dict[str, Any]:
        """The threshold may change in place."""
        recipe = self.recipe | {"accept": self.recipe["accept"] | {"threshold": None}}
        return {
            "source": self.source,
            "split": self.split,
            "recipe": recipe,
            "augmentation": self.augmentation,
        } | self.settings

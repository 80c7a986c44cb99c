"""Which annotator describes, for every command. A user's own photos leave the machine only when they name Claude."""

from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import NamedTuple

from detecture.schemas import DetectureError, RunInfo

from .base import Annotator
from .claude.options import ClaudeOptions, api_key, require_key

KINDS = ("auto", "claude", "vlm", "vocabulary", "measured", "none")
LOCAL_NETWORKS = "detecture.annotators"  # the entry points of the annotators that need torch


class Choice(NamedTuple):
    kind: str
    why: str
    model: str | None = None  # the model of `vlm`, or the file of names of `vocabulary`


@dataclass(frozen=True)
class AnnotatorRequest:
    """What the user asked for. `model` is that of Claude or of `vlm`."""

    annotator: str | Annotator = "auto"
    claude: ClaudeOptions | None = None
    model: str | None = None
    device: str | None = None
    names: str | Path | None = None  # a file of names for `vocabulary` to choose from

    def __post_init__(self) -> None:
        if isinstance(self.annotator, str) and self.annotator not in KINDS:
            raise DetectureError(f"There is no annotator called {self.annotator}. Choose one of {', '.join(KINDS)}.")
        if self.names and self.kind not in ("auto", "vocabulary"):
            raise DetectureError("--names is a list for --annotator vocabulary.")

    @property
    def kind(self) -> str:
        return self.annotator if isinstance(self.annotator, str) else self.annotator.name.partition(":")[0]

    @property
    def dry_run(self) -> bool:
        return bool(self.claude and self.claude.dry_run)

    def require_ready(self) -> None:
        """Fail before any other work is done, if that much is already certain."""
        if self.annotator == "claude" and not self.dry_run:
            require_key()

    def choose(self, run: RunInfo | None = None, replacing: bool = False) -> Choice:
        """The annotator for a run's samples, or with no run for predicted regions."""
        if self.kind != "auto":
            kind, why = self.kind, "as asked"
        elif self.names:
            kind, why = "vocabulary", "--names gives it a list"
        elif run and self.dry_run:
            kind, why = "claude", "a dry run shows what it would cost"
        elif run and run.annotator != "none" and not (replacing and run.annotator == "measured"):
            kind, why = run.annotator, "the run chose it before"
        else:
            kind, why = _default(run)
            if replacing and kind != "claude":  # it would only ever replace better text
                raise DetectureError(f"--replace needs a named --annotator here, since {why}.")
        remembered = run.annotator_model if run and run.annotator == kind else None
        given = {"vlm": self.model, "vocabulary": self.names}.get(kind)
        return Choice(kind, why, _from_any_folder(given) if given else remembered)

    def build(self, choice: Choice, folder: Path | None) -> Annotator:
        """Claude keeps its ledger in `folder`, or else for this process. Each is imported only when it is chosen."""
        if not isinstance(self.annotator, str):
            return self.annotator
        if choice.kind == "claude":
            from .claude.annotator import ClaudeAnnotator

            options = self.claude or ClaudeOptions()
            return ClaudeAnnotator(folder, replace(options, model=self.model or options.model))
        if choice.kind == "measured":
            from .measured.annotator import MeasuredAnnotator

            return MeasuredAnnotator()
        for entry in _local_networks().select(name=choice.kind):
            return entry.load()(choice.model, self.device)
        raise DetectureError(f"This run is described by {choice.kind}. Pass that object, or name another annotator.")


@cache
def _local_networks() -> EntryPoints:
    """Looking them up reads every installed package, which is too slow to do for each photo."""
    return entry_points(group=LOCAL_NETWORKS)


def _from_any_folder(name: str | Path) -> str:
    """A path in full, and a Hub id as it is."""
    path = Path(name).expanduser()
    return str(path.resolve()) if path.exists() else str(name)


def _default(run: RunInfo | None) -> tuple[str, str]:
    if run is None or run.labelled_by == "model":
        return "vocabulary", "predicted regions have no class names"
    if not run.public:
        return "measured", "no checksum proves these photos public, so only --annotator claude sends them out"
    if not api_key():
        return "measured", "ANTHROPIC_API_KEY is not set"
    return "claude", "this is a public corpus and ANTHROPIC_API_KEY is set"

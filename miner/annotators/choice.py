"""Which annotator a run gets. A user's own photos leave the machine only when they name Claude."""

from pathlib import Path

from detecture.schemas import DetectureError

from .base import Annotator
from .claude.options import ClaudeOptions, api_key

KINDS = ("auto", "claude", "vlm", "vocabulary", "measured", "none")


def kind_of(annotator: str | Annotator) -> str:
    if not isinstance(annotator, str):
        return annotator.name.partition(":")[0]
    if annotator not in KINDS:
        raise DetectureError(f"There is no annotator called {annotator}. Choose one of {', '.join(KINDS)}.")
    return annotator


def automatic(public: bool) -> tuple[str, str]:
    """What `auto` chooses for a new run, and why."""
    if not public:
        return "measured", "these photos are not a known public corpus, so only --annotator claude sends them out"
    if not api_key():
        return "measured", "ANTHROPIC_API_KEY is not set"
    return "claude", "this is a public corpus and ANTHROPIC_API_KEY is set"


def build(kind: str, folder: Path, claude: ClaudeOptions | None = None) -> Annotator:
    """An annotator of the miner's own. Each is imported only when chosen, as their libraries load slowly."""
    if kind == "claude":
        from .claude.annotator import ClaudeAnnotator

        return ClaudeAnnotator(folder, claude)
    if kind == "measured":
        from .measured import MeasuredAnnotator

        return MeasuredAnnotator()
    raise DetectureError(f"This run is described by {kind}. Pass --annotator {kind}, or in Python an annotator.")

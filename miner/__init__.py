"""The miner's Python interface. Each name is imported on first use, so that a command loads only what it needs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .annotators.claude.options import ClaudeOptions as ClaudeOptions
    from .augmenting.variants import augment as augment
    from .classes.drafting import draft_classes as draft_classes
    from .exports.hugging_face import export_hf as export_hf
    from .exports.plain import export as export
    from .mining import mine as mine
    from .reviewing.decisions import apply_decisions as apply_decisions
    from .reviewing.page import review as review
    from .runs.explanation import explain as explain
    from .runs.status import status as status
    from .runs.verification import verify as verify
    from .stages.describing import annotate as annotate

_MODULES = {
    "ClaudeOptions": "annotators.claude.options",
    "annotate": "stages.describing",
    "apply_decisions": "reviewing.decisions",
    "augment": "augmenting.variants",
    "draft_classes": "classes.drafting",
    "explain": "runs.explanation",
    "export": "exports.plain",
    "export_hf": "exports.hugging_face",
    "mine": "mining",
    "review": "reviewing.page",
    "status": "runs.status",
    "verify": "runs.verification",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

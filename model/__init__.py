"""The models' Python interface. Each name is imported on first use, so that only what needs torch loads it."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .descriptions.report import report_descriptions as report_descriptions
    from .evaluation.run import evaluate as evaluate
    from .grounded.importing import import_checkpoint as import_checkpoint
    from .learning.job import learn as learn
    from .methods import load_method as load_method
    from .partition import Method as Method
    from .partition import MethodFailed as MethodFailed
    from .partition import Partition as Partition
    from .predicting.job import predict as predict
    from .predicting.one_photo import draw as draw
    from .predicting.one_photo import segment as segment
    from .tides.command import instances as instances
    from .tides.evaluation import evaluate_instances as evaluate_instances
    from .tides.finder import InstanceFinder as InstanceFinder
    from .training.job import train as train

_MODULES = {
    "InstanceFinder": "tides.finder",
    "Method": "partition",
    "MethodFailed": "partition",
    "Partition": "partition",
    "draw": "predicting.one_photo",
    "evaluate": "evaluation.run",
    "evaluate_instances": "tides.evaluation",
    "import_checkpoint": "grounded.importing",
    "instances": "tides.command",
    "learn": "learning.job",
    "load_method": "methods",
    "predict": "predicting.job",
    "report_descriptions": "descriptions.report",
    "segment": "predicting.one_photo",
    "train": "training.job",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

"""Stage 4: the annotators, which describe given regions and never propose one."""

from .base import Annotator, Answer, BadAnswer, annotate_each

__all__ = ["Annotator", "Answer", "BadAnswer", "annotate_each"]

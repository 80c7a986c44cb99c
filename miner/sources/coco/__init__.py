"""COCO's formats."""

from .source import open_corpus

__all__ = ["open_corpus"]

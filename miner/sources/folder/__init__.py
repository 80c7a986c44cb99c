"""A user's own folders, and those that labelling tools write."""

from .source import open_corpus

__all__ = ["open_corpus"]

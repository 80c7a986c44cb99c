"""COCO's formats."""

from .source import holds_coco_json, open_corpus

__all__ = ["holds_coco_json", "open_corpus"]

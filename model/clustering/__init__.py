"""Split a photo into textures by grouping frozen features, with no training."""

from detecture.model.clustering.segmenter import ClusterSegmenter

__all__ = ["ClusterSegmenter"]

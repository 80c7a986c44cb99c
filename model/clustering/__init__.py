"""Split a photo into textures by grouping frozen features, with no training."""

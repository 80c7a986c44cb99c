"""The `quick` preset: a small head on frozen features that learns which cells belong together, and their words."""

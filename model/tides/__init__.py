"""Open-vocabulary instance masks with no training, after TIDES. See docs/instances.md."""

"""Scoring partitions against true ones. Nothing here imports torch."""

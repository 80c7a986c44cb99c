"""Variants of a run's samples, with texture photos blended into their regions."""

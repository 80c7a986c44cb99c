"""Measuring descriptions: how varied they are, and a map of them."""

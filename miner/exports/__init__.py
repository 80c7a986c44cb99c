"""Runs written out for other tools."""

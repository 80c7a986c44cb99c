"""Annotators that run a network on this machine."""

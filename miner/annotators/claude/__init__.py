"""Descriptions by Claude, within a budget and with nothing paid for twice."""

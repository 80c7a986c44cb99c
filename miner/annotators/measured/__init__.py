"""Descriptions from measurements on the pixels, with no network."""

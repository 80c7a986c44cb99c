"""Pretrained networks: loading them, their device, their inputs and their features."""

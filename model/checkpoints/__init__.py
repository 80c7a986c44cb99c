"""The folder that `train` writes, whatever the preset: its architecture, its weights and the scenes that it saw."""

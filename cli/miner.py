"""`detecture-miner`."""

from .classes import classes
from .exporting import export, export_hf
from .mining import annotate, augment, explain, mine, status
from .reviewing import review
from .shell import make_app

COMMANDS = mine, status, annotate, explain, review, augment, export_hf, export, classes
app = make_app("Mine texture-segmentation data from corpora with dense masks.", *COMMANDS)

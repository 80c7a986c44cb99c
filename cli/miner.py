"""`detecture-miner`."""

from .exporting import export, export_hf
from .mining import annotate, augment, explain, mine
from .shell import make_app

app = make_app(
    "Mine texture-segmentation data from corpora with dense masks.", mine, annotate, explain, augment, export_hf, export
)

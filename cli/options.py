"""Options that several commands share, so that each has one name and one meaning."""

from pathlib import Path
from typing import Annotated, Literal

import typer

RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `mine` or `augment` wrote.")]
Workers = Annotated[int | None, typer.Option(help="Worker processes. [default: one for each core]")]
EngineName = Annotated[Literal["local", "ray"], typer.Option(help="Where shards are processed.")]
RayAddress = Annotated[str | None, typer.Option(help="Join this Ray cluster. [default: start a local one]")]

Images = Annotated[str | None, typer.Option(help="The folder of photos, or a pattern such as 'scans/*_rgb.tif'.")]
Masks = Annotated[str | None, typer.Option(help="The folder of masks, or a pattern such as 'scans/*_ids.png'.")]
Void = Annotated[list[int] | None, typer.Option(help="A mask value that belongs to no class; repeat it for several.")]
Annotations = Annotated[list[Path] | None, typer.Option(help="coco: a JSON file; repeat it for several.")]
PhotoColumn = Annotated[str | None, typer.Option(help="hf: the column of photos.")]
MaskColumn = Annotated[str | None, typer.Option(help="hf: the column of masks.")]

AnnotatorName = Annotated[
    Literal["auto", "claude", "vlm", "vocabulary", "measured", "none"],
    typer.Option(help="Who describes the regions. auto: claude for the official ADE20K zip, else offline."),
]
Model = Annotated[str | None, typer.Option(help="The annotator's model: a Claude id, or a Hub id or folder for vlm.")]
Names = Annotated[Path | None, typer.Option(metavar="FILE", help="vocabulary: your own names, one on each line.")]
Price = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="INPUT OUTPUT", help="Claude: dollars for a million tokens, if the model's are not known."),
]
MaxCost = Annotated[float | None, typer.Option(help="Claude: dollars that this run may spend in all. [default: 5]")]
Batch = Annotated[
    bool | None, typer.Option("--batch/--no-batch", help="Claude: force batches or calls. [default: batches from 500]")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Claude: state the cost, save a sample request, and stop.")]
Concurrency = Annotated[int, typer.Option(help="Claude: calls at a time.")]
Timeout = Annotated[float, typer.Option(help="Claude: seconds to wait for one call.")]

SkipPending = Annotated[bool, typer.Option("--skip-pending", help="Leave out samples that have no descriptions yet.")]
ExcludeTag = Annotated[list[str] | None, typer.Option(help="Leave out samples with this tag; repeat it for several.")]
MinScore = Annotated[
    float | None, typer.Option(help="Leave out samples that score less, unless a review accepted them.")
]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:1 or mps. [default: a GPU if there is one]")]
Photos = Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", help="Folders are read at any depth.")]
Setting = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="Instances: change a setting; repeat it for several.")
]
Checkpoint = Annotated[Path | None, typer.Option(help="A trained model's folder. [default: cluster frozen features]")]
AnchorFree = Annotated[bool, typer.Option("--anchor-free", help="Checkpoint: look for descriptions less their names.")]
SamText = Annotated[bool, typer.Option("--sam-text", help="paper checkpoint: give the words to SAM 3's text encoder.")]

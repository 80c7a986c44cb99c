"""What a person watches during training: a line for each epoch, TensorBoard curves and pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from detecture.miner.imaging.drawing import draw_overlay
from detecture.miner.imaging.masks import resize_labels
from detecture.miner.imaging.photos import encode_jpeg
from detecture.miner.samples import pixels_of
from detecture.miner.support.progress import say
from detecture.model.networks.pixels import squash
from detecture.model.predicting.pictures import with_legend
from detecture.schemas import Sample
from detecture.schemas.files import write_file

from .settings import Schedule, TrainingStep

LOGS, PICTURE = "logs", "validation.jpg"
SIDE, TINT = 224, 0.35


class Monitor:
    def __init__(self, folder: Path, resumed_at: int, schedule: Schedule) -> None:
        self.folder, self.schedule = folder, schedule
        self.board = SummaryWriter(folder / LOGS, purge_step=resumed_at + 1)  # hides what a killed run wrote past it

    def curves(self, part: str, step: TrainingStep, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self.board.add_scalar(f"{part}/{name}", value, step.number)

    def validated(
        self, step: TrainingStep, figures: Mapping[str, float], shown: Sequence[tuple[Sample, np.ndarray]]
    ) -> None:
        stage = f", stage {step.stage}" if self.schedule.first_stage else ""
        line = (
            f"Step {step.number:,} of {self.schedule.total:,}{stage}: "
            f"validation loss {figures['loss']:.3f}, teacher-forced pIoU {figures['piou']:.3f}"
        )
        say(line)
        columns = np.hstack([_column(sample, predicted) for sample, predicted in shown])
        picture = with_legend(columns, [], f"True regions above, predicted below. {line}")
        write_file(self.folder / PICTURE, encode_jpeg(picture, 90))
        self.curves("validation", step, figures)
        self.board.add_image("validation", picture, step.number, dataformats="HWC")
        self.board.flush()

    def close(self) -> None:
        self.board.close()


def _column(sample: Sample, predicted: np.ndarray) -> np.ndarray:
    photo, truth = pixels_of(sample, 2 * SIDE)
    photo = squash(photo, SIDE)
    return np.vstack([draw_overlay(photo, resize_labels(labels, photo.shape), TINT) for labels in (truth, predicted)])

"""What a person watches during training: a line for each epoch, TensorBoard curves and pictures."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard.summary import image, scalar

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
    """It writes the events itself, since on a full disk `SummaryWriter`'s thread dies with a traceback."""

    def __init__(self, folder: Path, resumed_at: int, schedule: Schedule) -> None:
        self.folder, self.schedule = folder, schedule
        (folder / LOGS).mkdir(exist_ok=True)
        self.events = RecordWriter((folder / LOGS / f"events.out.tfevents.{time.time():.6f}").open("wb"))
        self._log(0, file_version="brain.Event:2")
        self._log(resumed_at + 1, session_log=SessionLog(status=SessionLog.START))  # hides a killed run's later steps

    def curves(self, part: str, step: TrainingStep, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._log(step.number, summary=scalar(f"{part}/{name}", value))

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
        self._log(step.number, summary=image("validation", picture, dataformats="HWC"))

    def close(self) -> None:
        self.events.close()

    def _log(self, step: int, **content: object) -> None:
        self.events.write(Event(wall_time=time.time(), step=step, **content).SerializeToString())
        self.events.flush()


def _column(sample: Sample, predicted: np.ndarray) -> np.ndarray:
    photo, truth = pixels_of(sample, 2 * SIDE)
    photo = squash(photo, SIDE)
    return np.vstack([draw_overlay(photo, resize_labels(labels, photo.shape), TINT) for labels in (truth, predicted)])

import pytest
import torch

from detecture.model import learn
from detecture.model.learning.features import CELL, CHANNELS
from tests.model.learning.pictures import write_corpus


def cell_colours(window, device):
    cells = torch.tensor(window).float().unflatten(1, (-1, CELL)).unflatten(0, (-1, CELL)).mean((1, 3))
    return (cells / 128 - 1).repeat(1, 1, CHANNELS // 3)


@pytest.fixture(scope="module")
def quick():
    """Each cell's colour stands in for DINOv2, and a step is small."""
    with pytest.MonkeyPatch.context() as patch:
        for module in ("features", "windows"):
            patch.setattr(f"detecture.model.learning.{module}.window_features", cell_colours)
        patch.setattr("detecture.model.learning.fitting.BATCH", 6)
        patch.setattr("detecture.model.learning.windows.CROP", 4)
        yield


@pytest.fixture(scope="module")
def learnt(quick, tmp_path_factory):
    """The report of a checkpoint that tests must not change. Its corpus lies beside it."""
    folder = tmp_path_factory.mktemp("learnt")
    return learn(write_corpus(folder / "corpus", range(4)), out=folder / "checkpoint", steps=40)

from pathlib import Path

from skimage import data as pictures

from detecture.miner import mine
from detecture.model.labelling import PhotoLabeller
from tests.model.fakes import save


def test_photos_without_masks_are_described_by_the_vocabulary_from_python_too():
    save(Path("photos/a.png"), pictures.coffee())
    report = mine("photos", root="photos", labeller=PhotoLabeller(), threshold=0)
    assert (report.counts.read, report.annotation.annotator) == (1, "vocabulary")

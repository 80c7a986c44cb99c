import pytest

from detecture.miner import mine
from detecture.miner.annotators.claude import api, batches


@pytest.fixture
def run(corpus):
    return mine("ade20k", root=corpus, annotator="none").run


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(api, "FIRST_WAIT", 0.005)
    monkeypatch.setattr(batches, "FIRST_POLL", 0.02)
    monkeypatch.setattr(batches, "LISTING_DELAY", 0.05)

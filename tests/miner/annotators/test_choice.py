"""Which annotator `auto` picks, and whose photos may leave the machine."""

import hashlib
import shutil
from pathlib import Path

import pytest

from detecture.miner import annotate, mine
from detecture.miner.annotators.loop import AnnotationStopped
from detecture.miner.sources import ade20k
from detecture.schemas import DetectureError, Run


@pytest.fixture
def own_photos(corpus):
    """A user's own photos, in ADE20K's layout."""
    for number, path in enumerate(sorted(corpus.rglob("ADE_*.*"), key=lambda path: path.name)):
        path.rename(path.with_stem(f"garden{number // 2}"))
    return corpus


@pytest.fixture
def official(corpus, monkeypatch):
    """A small zip that stands for the official one."""
    archive = Path(shutil.make_archive("ade", "zip", corpus))
    monkeypatch.setattr(ade20k, "SIZE", archive.stat().st_size)
    monkeypatch.setattr(ade20k, "SHA256", hashlib.sha256(archive.read_bytes()).hexdigest())
    return archive


def annotators_of(run):
    return {str(region.annotator).partition(":")[0] for sample in Run(run).samples() for region in sample.regions}


def test_a_public_corpus_goes_to_claude_if_there_is_a_key(official, claude, capsys):
    assert annotators_of(mine("ade20k", root=official).run) == {"claude"}
    assert "Annotator: claude" in capsys.readouterr().err


def test_the_demo_and_a_users_own_photos_stay_here(own_photos, claude):
    for run in (mine("demo", limit=3).run, mine("ade20k", root=own_photos).run):
        assert annotators_of(run) == {"measured"}
        with pytest.raises(DetectureError, match="named --annotator"):
            annotate(run, replace=True)
    assert not claude.requests


def test_own_photos_that_are_added_later_are_not_sent_unasked(own_photos, claude):
    mine("ade20k", root=own_photos, annotator="claude")
    for path in list(own_photos.rglob("garden0.*")):
        path.with_stem("secret").write_bytes(path.read_bytes())
    with pytest.raises(AnnotationStopped, match="only if you pass --annotator claude"):
        mine("ade20k", root=own_photos)
    assert len(claude.asked) == 8


def test_a_resumed_run_keeps_its_annotator_when_a_key_appears(official, claude, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("ANTHROPIC_API_KEY")
        run = mine("ade20k", root=official).run
    (run / "annotations" / "000000.parquet").unlink()
    mine("ade20k", root=official)
    assert annotators_of(run) == {"measured"} and not claude.requests


def test_claudes_failures_get_no_other_annotators_text_when_the_key_goes(official, claude, monkeypatch):
    claude.fault = lambda where, mark: "refusal"
    run = mine("ade20k", root=official).run
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(AnnotationStopped, match="is not set"):
        mine("ade20k", root=official)
    assert annotators_of(run) == {"None"}


def test_a_copy_of_the_layout_and_the_names_proves_nothing(corpus, official, claude, capsys):
    official.write_bytes(official.read_bytes()[:10] + b"\1" + official.read_bytes()[11:])
    for number, root in enumerate((corpus, official)):
        assert annotators_of(mine("ade20k", root=root, out=f"run{number}").run) == {"measured"}
    assert not claude.requests and "--annotator claude" in capsys.readouterr().err

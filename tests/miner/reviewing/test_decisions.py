import json
import shutil
from pathlib import Path

import pytest

from detecture.miner import annotate, apply_decisions, export, export_hf, mine, review
from detecture.miner.annotators.base import Answer
from detecture.miner.reviewing import decisions
from detecture.miner.reviewing.changes import run_key
from detecture.miner.runs.selection import select
from detecture.schemas import Description, DetectureError, Export, Run
from detecture.schemas.files import sole_writer
from tests.support import banded_mask, files_in, write_ade20k

MOSS = {"name": "moss", "appearance": "soft and green, à la velours", "position": "on the left"}
MOSS_TEXT = "Texture of moss, soft and green, à la velours, on the left"


@pytest.fixture
def run(corpus):
    return mine("ade20k", root=corpus, split="val", workers=1).run


def sample(run, number=0):
    return list(Run(run).all_samples(pictures=False))[number]


def change(run, number, minute, **fields):
    one = sample(run, number)
    return {"id": one.id, "digest": one.digest, "at": f"2020-01-01T12:{minute:02d}:00Z", **fields}


def drop(run, number=0, minute=0, dropped=True):
    return change(run, number, minute, dropped=dropped)


def edit(run, number=0, minute=0, label=1, description=MOSS):
    return change(run, number, minute, label=label, description=description)


def saved(run, *changes, name="decisions.json"):
    content = {"format_version": 1, "run": run.name, "run_key": run_key(Run(run))}
    content["drops"] = [one for one in changes if "label" not in one]
    content["edits"] = [one for one in changes if "label" in one]
    Path(name).write_text(json.dumps(content, indent=2, ensure_ascii=False), "utf-8")
    return Path(name)


def refused(run, file, message, **options):
    before = files_in(run)
    with pytest.raises(DetectureError, match=message):
        apply_decisions(run, file, **options)
    assert files_in(run) == before


class Numbering:
    name = "numbering"

    def annotate(self, samples, save):
        for one in samples:
            texts = [Description(name=f"band {r.label}", appearance="flat", position="across") for r in one.regions]
            save(Answer(descriptions=texts).about(one, self.name))


def test_decisions_survive_new_descriptions_and_reach_exports(run):
    report = apply_decisions(run, saved(run, drop(run, 0), edit(run, 1)))
    annotate(run, Numbering(), replace=True)
    export_hf(run, out="hf")
    export(run, "metadata-json", out="plain")

    assert (report.dropped, report.edited, report.skipped) == (1, 1, {})
    exported = {one.id: one for one in Export("hf").samples()}
    assert len(exported) == 7 and sample(run, 0).id not in exported
    edited, other = exported[sample(run, 1).id].regions[:2]
    assert (edited.description, edited.annotator, other.annotator) == (MOSS_TEXT, "review", "numbering")
    metadata = json.dumps(json.loads(Path("plain/metadata.json").read_bytes()), ensure_ascii=False)
    assert MOSS_TEXT in metadata and sample(run, 0).id not in metadata


def test_a_drop_and_an_edit_can_be_taken_back(run):
    original = sample(run)
    apply_decisions(run, saved(run, drop(run), edit(run)))
    report = apply_decisions(run, saved(run, drop(run, minute=1, dropped=False), edit(run, minute=1, description=None)))
    assert (report.restored, report.reverted) == (1, 1) and sample(run) == original


def test_applying_twice_changes_nothing(run):
    file = saved(run, drop(run), edit(run))
    apply_decisions(run, file)
    before = files_in(run)
    assert apply_decisions(run, file).unchanged == 2 and files_in(run) == before


def test_two_reviewers_of_one_sample_keep_each_others_work(run):
    apply_decisions(run, saved(run, edit(run, minute=9, label=2)))
    apply_decisions(run, saved(run, drop(run, minute=1), edit(run, minute=1, description=MOSS | {"name": "fern"})))
    assert sample(run).dropped and [region.name for region in sample(run).regions[:2]] == ["fern", "moss"]


def test_an_older_file_undoes_nothing_unless_asked(run):
    older = saved(run, drop(run, 0), drop(run, 1), name="older.json")
    newer = saved(run, drop(run, 0, minute=5, dropped=False))
    apply_decisions(run, newer)  # it changes nothing, yet it is a decision

    refused(run, older, f"decided again since .such as {sample(run).id}")
    assert apply_decisions(run, older, conflicts="skip").skipped == {"decided again since": [sample(run).id]}
    assert (sample(run, 0).dropped, sample(run, 1).dropped) == (False, True)
    assert apply_decisions(run, older, conflicts="overwrite").dropped == 1
    refused(run, newer, "decided again since")


def test_a_file_from_another_run_applies_only_if_asked_and_only_to_the_same_content(run, corpus):
    other = mine("ade20k", root=corpus, split="val", threshold=70, limit=2, out="other", workers=1).run
    file = saved(run, drop(run, 0), drop(run, 5))
    refused(other, file, "other settings")
    report = apply_decisions(other, file, conflicts="skip")
    assert report.dropped == 1 and report.skipped == {"not in the run": [sample(run, 5).id]}


def test_a_moved_run_is_the_same_run(run):
    file = saved(run, drop(run))
    assert apply_decisions(shutil.move(run, "moved"), file).dropped == 1


def test_content_that_changed_takes_no_decision_made_on_the_old(run, corpus):
    apply_decisions(run, saved(run, edit(run, label=2)))
    file = saved(run, edit(run, 0, minute=1), drop(run, 1))
    write_ade20k(corpus, [banded_mask()], first_seed=99)
    mine("ade20k", root=corpus, split="val", workers=1)

    refused(run, file, "1 sample changed since")
    assert apply_decisions(run, file, conflicts="overwrite").edited == 0
    apply_decisions(run, saved(run, drop(run, 0)))  # nor does this bring the old edit back
    assert {region.annotator for region in sample(run).regions} == {"measured"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor(run, encoding):
    file = saved(run, edit(run, description=MOSS | {"name": " Texture of  moss. "}))
    file.write_bytes(file.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    apply_decisions(run, file)
    assert sample(run).regions[0].description == MOSS_TEXT


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text.encode("cp1252"), "not UTF-8"),
        (lambda text: text[:-20].encode(), "not valid JSON .*line"),
        (lambda text: b"", "not valid JSON"),
        (lambda text: b"[" * 100_000, "not valid JSON"),
        (lambda text: b"[]", "not a file of decisions"),
        (lambda text: text.replace('"edits"', '"edit"').encode(), "edit: Extra"),
        (lambda text: text.replace("true", '"no"').encode(), "drops.0.dropped"),
    ],
)
def test_a_broken_file_is_refused(demo_run, spoil, message):
    file = saved(demo_run, drop(demo_run), edit(demo_run))
    file.write_bytes(spoil(file.read_text("utf-8")))
    refused(demo_run, file, message)


@pytest.mark.parametrize(
    ("label", "parts", "message"),
    [
        (2, {"appearance": " . "}, "region 2 has no appearance"),
        (2, {"name": "very " * 40}, "region 2's description is too long"),
        (2, {"name": "moss [SEG]"}, "something other"),
        (2, {"name": "moss\x1b[2J"}, "something other"),
        (2, {"name": "MOSS"}, "same description"),
        (9, {"name": "fern"}, "no region 9"),
    ],
)
def test_one_invalid_edit_stops_the_whole_file(demo_run, label, parts, message):
    bad = edit(demo_run, label=label, description=MOSS | parts)
    refused(demo_run, saved(demo_run, drop(demo_run, 1), edit(demo_run), bad), message, conflicts="skip")


def test_edits_can_describe_a_pending_sample(corpus):
    run = mine("ade20k", root=corpus, split="val", annotator="none", workers=1).run
    edits = [edit(run, label=label, description=MOSS | {"name": f"moss {label}"}) for label in (1, 2, 3)]
    apply_decisions(run, saved(run, *edits))
    assert select(Run(run), skip_pending=True, need_descriptions=True).ids == {sample(run).id}


def test_an_interrupted_apply_is_finished_by_the_next(run, monkeypatch):
    def full_disk(*_):
        raise OSError("no space")

    apply_decisions(run, older := saved(run, edit(run), name="older.json"))
    file = saved(run, edit(run, minute=1, description=MOSS | {"name": "fern"}))
    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(decisions, "write_times", full_disk)
        apply_decisions(run, file)
    assert apply_decisions(run, file).unchanged == 1
    refused(run, older, "decided again since")


def test_a_busy_run_can_be_looked_at_but_not_changed(run):
    with sole_writer(run):
        assert review(run).page.exists()
        refused(run, saved(run, drop(run)), "Another process")

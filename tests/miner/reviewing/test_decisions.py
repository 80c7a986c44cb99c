import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from detecture.miner import annotate, apply_decisions, export, export_hf, mine, review
from detecture.miner.annotators.base import Answer
from detecture.miner.runs.selection import select_together
from detecture.miner.samples import pixels_of
from detecture.schemas import Decision, Description, DetectureError, Export, Run
from detecture.schemas.files import sole_writer
from tests.miner.reviewing.files import MOSS, MOSS_TEXT, change, drop, edit, sample, saved
from tests.support import banded_mask, files_in, run_miner, write_ade20k


@pytest.fixture
def run(corpus):
    return mine("ade20k", root=corpus, split="val", workers=1).run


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
    report = apply_decisions(run, saved(run, drop(run, 0), edit(run, 1, **MOSS)))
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


@pytest.mark.parametrize("version", [1, 2])
def test_a_drop_and_an_edit_can_be_taken_back(run, version):
    original = sample(run)
    apply_decisions(run, saved(run, drop(run), edit(run, **MOSS), version=version))
    report = apply_decisions(run, saved(run, drop(run, minute=1, dropped=False), edit(run, minute=1), version=version))
    assert (report.restored, report.reverted) == (1, 1) and sample(run) == original


def test_applying_twice_changes_nothing(run):
    file = saved(run, drop(run), edit(run, **MOSS))
    apply_decisions(run, file)
    before = files_in(run)
    assert apply_decisions(run, file).unchanged == 2 and files_in(run) == before


def test_two_reviewers_of_one_sample_keep_each_others_work(run):
    apply_decisions(run, saved(run, edit(run, minute=9, label=2, **MOSS)))
    apply_decisions(run, saved(run, drop(run, minute=1), edit(run, minute=1, name="fern")))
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
    other = mine("ade20k", root=corpus, split="val", limit=2, out="other", workers=1).run
    file = saved(run, drop(run, 0), drop(run, 5))
    refused(other, file, "other settings")
    report = apply_decisions(other, file, conflicts="skip")
    assert report.dropped == 1 and report.skipped == {"not in the run": [sample(run, 5).id]}


def test_a_moved_run_is_the_same_run(run):
    file = saved(run, drop(run))
    assert apply_decisions(shutil.move(run, "moved"), file).dropped == 1


def test_content_that_changed_takes_no_decision_made_on_the_old(run, corpus):
    apply_decisions(run, saved(run, edit(run, label=2, **MOSS)))
    file = saved(run, edit(run, 0, minute=1, **MOSS), drop(run, 1))
    write_ade20k(corpus, [banded_mask()], first_seed=99)
    mine("ade20k", root=corpus, split="val", workers=1)

    refused(run, file, "1 sample changed since")
    assert apply_decisions(run, file, conflicts="overwrite").edited == 0
    apply_decisions(run, saved(run, drop(run, 0)))  # nor does this bring the old edit back
    assert {region.annotator for region in sample(run).regions} == {"measured"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor(run, encoding):
    file = saved(run, edit(run, **MOSS | {"name": " Texture of  moss. "}))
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
    file = saved(demo_run, drop(demo_run), edit(demo_run, **MOSS))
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
    bad = change(demo_run, label=label, description=MOSS | parts)
    refused(demo_run, saved(demo_run, drop(demo_run, 1), edit(demo_run, **MOSS), bad), message, conflicts="skip")


def test_edits_can_describe_a_pending_sample(corpus):
    run = mine("ade20k", root=corpus, split="val", annotator="none", workers=1).run
    edits = [edit(run, label=label, **MOSS | {"name": f"moss {label}"}) for label in (1, 2, 3)]
    apply_decisions(run, saved(run, *edits))
    assert select_together([Run(run)], skip_pending=True, need_descriptions=True)[0].ids == {sample(run).id}


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("minutes", [(1, 2), (2, 1)])
def test_two_edits_of_one_region_are_merged_by_field_or_shown_side_by_side(run, version, minutes):
    first = saved(run, edit(run, 0, minutes[0], name="moss"), name="first.json", version=version)
    second = saved(run, edit(run, 0, minutes[1], appearance="soft"), name="second.json", version=version)
    third = saved(run, edit(run, 0, 3, name="fern", position="low"), drop(run, 1), name="third.json", version=version)
    apply_decisions(run, first)
    [merged] = apply_decisions(run, second).merged
    both = sample(run).regions[0].description
    assert merged.now == both and both.startswith("Texture of moss, soft, ")
    assert [apply_decisions(run, file).unchanged for file in (first, second)] == [1, 1]

    refused(run, third, f"{sample(run).id}, region 1\n.*{re.escape(both)}\n.*Texture of fern")
    assert len(apply_decisions(run, third, conflicts="skip").conflicts) == 1
    assert sample(run).regions[0].description == both and sample(run, 1).dropped
    [overwritten] = apply_decisions(run, third, conflicts="overwrite").conflicts
    assert overwritten.in_run == both and sample(run).regions[0].description == "Texture of fern, soft, low"
    refused(run, first, "decided again since")


def test_a_merge_that_breaks_a_rule_is_a_conflict(run):
    short = {"name": "a", "appearance": "b", "position": "c"}
    long, longer = (
        edit(run, minute=minute, **short | {part: "word " * 14}) | {"original": short}
        for minute, part in enumerate(["name", "appearance"])
    )
    apply_decisions(run, saved(run, long))
    refused(run, saved(run, longer), "decided again since")

    apply_decisions(run, saved(run, change(run, 1, regions=[0, 2, 3], was=None)))
    refused(run, saved(run, change(run, 1, 1, regions=[1, 1, 3], was=None)), "1 dropped\n.*2 joined to 1")
    apply_decisions(run, saved(run, change(run, 1, 1, regions=[1, 2, 2], was=None)))
    assert [region.area for region in sample(run, 1).regions] == [3200]


@pytest.mark.parametrize(
    ("targets", "message"),
    [([1, 1], "3 regions"), ([1, 2, 4], "3 regions"), ([0, 0, 0], "no region is left"), ([2, 1, 3], "does not stay")],
)
def test_impossible_regions_are_refused(run, targets, message):
    refused(run, saved(run, change(run, regions=targets)), message)


def test_dropped_and_joined_regions_reach_an_export_and_are_not_described_again(run):
    before = sample(run).regions
    apply_decisions(run, saved(run, change(run, regions=[0, 3, 3]), edit(run, label=3, **MOSS)))
    assert annotate(run, "measured").new == 0
    exported = next(one for one in Export(export_hf(run, out="hf").out).samples() if one.id == sample(run).id)
    [region] = exported.regions
    assert (region.label, region.class_name, region.description) == (1, before[2].class_name, MOSS_TEXT)
    assert np.bincount(pixels_of(exported)[1].ravel()).tolist() == [1600, 3200] == [1600, region.area]


def test_an_accepted_near_miss_that_would_cost_money_is_left_pending(demo_run):
    Run(demo_run).update(annotator="claude")
    near = next(Run(demo_run).near_misses())
    file = saved(demo_run, change(demo_run, accepted=True) | {"id": near.id, "digest": near.digest})
    assert f"annotate {demo_run}" in run_miner("review", demo_run, "--apply", file).stdout
    assert [one.id for one in Run(demo_run).samples() if not one.described] == [near.id]


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_applies_at_any_threshold_and_holds_when_its_samples_return(run, corpus, version):
    file = saved(run, drop(run), edit(run, 1, **MOSS), version=version)
    mine("ade20k", root=corpus, split="val", threshold=100, workers=1)
    assert apply_decisions(run, file).waiting == 2
    mine("ade20k", root=corpus, split="val", threshold=65, workers=1)
    assert sample(run).dropped and sample(run, 1).regions[0].description == MOSS_TEXT


def test_the_times_of_version_1_still_guard_its_decisions(run):
    Run(run).decisions.append([Decision(id=sample(run).id, digest=sample(run).digest, dropped=True)])
    times = {sample(run, number).id: {"0": "2020-01-01T12:05:00Z"} for number in (0, 1)}
    (run / "decisions" / "times.json").write_text(json.dumps(times))
    refused(run, saved(run, drop(run, 0, 4, dropped=False), drop(run, 1, 4)), "2 samples decided again")
    report = apply_decisions(run, saved(run, drop(run, 0, 6, dropped=False), drop(run, 1, 6)))
    assert (report.restored, report.dropped) == (1, 1)


def test_a_busy_run_can_be_looked_at_but_not_changed(run):
    with sole_writer(run):
        assert review(run).page.exists()
        refused(run, saved(run, drop(run)), "Another process")

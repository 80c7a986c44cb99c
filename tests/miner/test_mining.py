"""Runs: bad files, resuming, and folders that must not be written over."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detecture.miner import explain, export_hf, mine
from detecture.miner.imaging import jpeg
from detecture.schemas import DetectureError, Run
from detecture.schemas.files import sole_writer
from tests.support import GRASS, PERSON, SKY, banded_mask, contents_of, files_in, write_ade20k


def mask_path(corpus, number):
    return corpus / "annotations" / "validation" / f"ADE_val_{number:08d}.png"


def photo_path(corpus, number):
    return corpus / "images" / "validation" / f"ADE_val_{number:08d}.jpg"


def test_each_bad_file_gets_a_row_with_its_reason_and_the_run_goes_on(corpus):
    mask_path(corpus, 1).write_bytes(mask_path(corpus, 1).read_bytes()[:-30])
    photo_path(corpus, 2).write_bytes(photo_path(corpus, 2).read_bytes()[:900])
    mask_path(corpus, 3).unlink()
    photo_path(corpus, 4).unlink()
    Image.fromarray(banded_mask(shape=(60, 60))).save(mask_path(corpus, 5))
    Image.fromarray(banded_mask((SKY, 200))).save(mask_path(corpus, 6))
    photo_path(corpus, 7).write_bytes(b"")
    report = mine("ade20k", root=corpus)

    assert Run(report.run).scores()["reason"].to_pylist() == [
        *("unreadable_mask", "unreadable_photo", "missing_mask", "missing_photo"),
        *("size_mismatch", "unknown_class", "unreadable_photo", None),
    ]
    assert (report.counts.images, report.counts.read, report.annotation.described) == (8, 1, 1)
    assert report.counts.rejected["unreadable_photo"] == 2 and "id 200" in report.examples["unknown_class"]
    assert "ADE_val_00000003.jpg has no mask" in explain(report.run, "ADE_val_00000003").verdict


def test_a_run_in_which_nothing_could_be_read_is_an_error_and_does_not_block_a_retry(corpus):
    whole = files_in(corpus)
    for number in range(1, 9):
        mask_path(corpus, number).write_text("not a picture")
    with pytest.raises(DetectureError, match="None of the 8 images"):
        mine("ade20k", root=corpus)
    for name, content in whole.items():
        (corpus / name).write_bytes(content)
    assert mine("ade20k", root=corpus, threshold=60).counts.accepted == 8


def test_no_accepted_image_leaves_no_broken_shard(tmp_path):
    report = mine("ade20k", root=write_ade20k(tmp_path / "people", [banded_mask((SKY, PERSON))]))
    assert list(Run(report.run).samples()) == [] and not list(report.run.glob("samples/*"))
    with pytest.raises(DetectureError, match="no image was accepted"):
        export_hf()


def test_photos_are_decoded_only_for_samples(tmp_path, monkeypatch):
    corpus = write_ade20k(tmp_path / "corpus", [banded_mask(), banded_mask((SKY, PERSON))])
    decoded, strip = [], jpeg.without_metadata
    monkeypatch.setattr(jpeg, "without_metadata", lambda data: decoded.append(data) or strip(data))
    mine("ade20k", root=corpus, score_only=True, out="scores")
    assert not decoded
    mine("ade20k", root=corpus, annotator="none")
    assert len(decoded) == 1


def test_the_folder_its_parent_and_the_zip_give_one_run(tmp_path):
    corpus = write_ade20k(tmp_path / "download" / "ADEChallengeData2016", [banded_mask()] * 3)
    archive = shutil.make_archive("ade", "zip", corpus.parent)
    runs = [mine("ade20k", root=root, out=f"run{n}").run for n, root in enumerate((corpus, corpus.parent, archive))]
    assert contents_of(runs[0]) == contents_of(runs[1]) == contents_of(runs[2])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"root": "nowhere"}, "does not exist"),
        ({"root": "corpus/images"}, "is not ADEChallengeData2016"),
        ({"root": "corpus", "split": "train"}, "has no train split"),
        ({"root": "corpus", "split": "test"}, "Choose train or val"),
        ({"root": "corpus", "limit": 0}, "--limit"),
        ({"root": "corpus", "workers": 0}, "--workers"),
        ({"root": "corpus", "annotator": "gpt"}, "no annotator called gpt"),
        ({"root": "corpus", "photo_column": "x"}, "takes no --photo-column"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(corpus, options, cause):
    with pytest.raises(DetectureError, match=cause):
        mine("ade20k", **options)
    assert not Path("runs").exists()


def test_a_finished_run_is_left_as_it_is(corpus):
    run = mine("ade20k", root=corpus).run
    before = {path: path.stat().st_mtime_ns for path in run.rglob("*.parquet")}
    assert mine("ade20k", root=corpus).annotation.new == 0
    assert before == {path: path.stat().st_mtime_ns for path in run.rglob("*.parquet")}


def test_a_changed_file_is_mined_and_described_again_even_with_its_old_time(corpus):
    run, times = mine("ade20k", root=corpus).run, mask_path(corpus, 2).stat()
    Image.fromarray(np.flipud(banded_mask())).save(mask_path(corpus, 2))
    os.utime(mask_path(corpus, 2), ns=(times.st_atime_ns, times.st_mtime_ns))

    assert mine("ade20k", root=corpus).annotation.new == 1
    assert contents_of(run) == contents_of(mine("ade20k", root=corpus, out="fresh").run)


def test_a_moved_corpus_resumes_and_another_one_is_refused(corpus, tmp_path):
    run = mine("ade20k", root=corpus).run
    before = contents_of(run)
    mine("ade20k", root=shutil.copytree(corpus, tmp_path / "moved"))
    with pytest.raises(DetectureError, match="made from other files"):
        mine("ade20k", root=write_ade20k(tmp_path / "other", [banded_mask((GRASS, SKY))] * 8))
    assert contents_of(run) == before


@pytest.mark.parametrize("change", [{"recipe": "released"}, {"limit": 2}, {"score_only": True}])
def test_a_run_with_other_settings_is_not_mixed_into(corpus, change):
    run = mine("ade20k", root=corpus).run
    before = files_in(run)
    with pytest.raises(DetectureError, match="other settings"):
        mine("ade20k", root=corpus, **change)
    assert files_in(run) == before


@pytest.mark.parametrize("name", ["notes.txt", "run.json"])
def test_a_folder_with_a_users_own_file_is_not_touched(corpus, name):
    Path("mine").mkdir()
    Path("mine", name).write_text('{"loss": 0.1}')
    with pytest.raises(DetectureError, match="mine"):
        mine("ade20k", root=corpus, out="mine")
    assert os.listdir("mine") == [name]


def test_a_second_writer_is_refused(corpus):
    with sole_writer(Path("runs/ade20k-val")), pytest.raises(DetectureError, match="Another process"):
        mine("ade20k", root=corpus)


def test_a_run_can_be_moved_and_needs_no_corpus(corpus):
    run = mine("ade20k", root=corpus).run
    before = contents_of(run)
    shutil.rmtree(corpus)
    assert contents_of(run.rename("elsewhere")) == before


def test_explain_takes_a_file_name_and_its_terms_add_up(corpus):
    explanation = explain(mine("ade20k", root=corpus).run, str(photo_path(corpus, 2)))
    sums = {total: sum(term.points for term in terms) for total, terms in explanation.terms.items()}
    assert sums == pytest.approx({total: explanation.row[total] for total in ("s_a", "s_geom", "score")})
    assert [region.class_name for region in explanation.regions] == ["sky", "tree", "grass"]

import json
import shutil
import zlib

import cv2
import numpy as np
import pytest

from detecture import miner
from detecture.model.evaluation.datasets import open_dataset
from detecture.schemas import DetectureError, Run
from tests.model.fakes import save, save_photo, write_two_textures
from tests.support import banded_mask

HALVES = banded_mask((1, 2))


def contents(dataset):
    cases = dataset.cases()
    return {c.id: (c.image, c.truth.labels.tobytes(), [r.description for r in c.truth.regions]) for c in cases}


def write_metadata(folder, entries, **options):
    (folder / "metadata.json").write_text(json.dumps(entries), **options)
    return folder / "metadata.json"


@pytest.mark.parametrize("format", ["hf", "masks", "metadata-json"])
def test_an_export_reads_as_its_run(mined_demo, format):
    exported = miner.export_hf(mined_demo) if format == "hf" else miner.export(mined_demo, format)
    run, export = open_dataset(mined_demo), open_dataset(exported.out)
    assert len(run.base_ids) == Run(mined_demo).info.counts.accepted
    assert (export.base_ids, contents(export), export.two_textures) == (run.base_ids, contents(run), False)


def test_an_export_of_several_splits_is_read_by_its_test_split(mined_demo):
    out = miner.export(mined_demo, "masks", val_share=0.5).out
    val, train = open_dataset(out), open_dataset(out, "train")
    assert (val.split, val.base_ids | train.base_ids) == ("val", open_dataset(mined_demo).base_ids)


def test_the_halves_go_by_the_checksum_of_the_base_id(tmp_path):
    entries = [{"id": f"{n}-{v}", "base_id": n, "image_path": "x"} for n in range(20) for v in range(3)]
    dataset = open_dataset(write_metadata(tmp_path, entries))
    tuning, held_out = dataset.only("tuning"), dataset.only("held-out")
    assert {zlib.crc32(base_id.encode()) % 2 for base_id in tuning.base_ids.values()} == {0}
    assert {zlib.crc32(base_id.encode()) % 2 for base_id in held_out.base_ids.values()} == {1}
    assert tuning.base_ids | held_out.base_ids == dataset.base_ids
    assert tuning.left_out == {"in the other half": len(held_out.base_ids)}


@pytest.mark.parametrize(
    "labels",
    [
        banded_mask((0, 1)),
        banded_mask((1, 2)),
        banded_mask((0, 255)) > 0,
        banded_mask((0, 255)).astype(np.uint16) * 257,
        np.dstack([banded_mask((0, 255))] * 3),
        banded_mask((0, 255), (120, 160)),
        cv2.blur(banded_mask((0, 255), (240, 320)), (3, 3)),
    ],
)
def test_two_texture_labels_as_they_are_saved(tmp_path, labels):
    save(write_two_textures(tmp_path / "set", 1, "labeles") / "labeles" / "0.png", labels)
    (case,) = open_dataset(tmp_path / "set").cases()
    assert np.array_equal(case.truth.labels, HALVES)


def test_a_zip_with_one_folder_in_it(tmp_path):
    folder = write_two_textures(tmp_path / "download" / "Kaust256")
    shutil.make_archive("rwtd", "zip", folder.parent)
    assert contents(open_dataset(tmp_path / "rwtd.zip")) == contents(open_dataset(folder))


@pytest.mark.parametrize(
    ("labels", "message"), [(banded_mask((0, 3, 255)), "could be a region"), (HALVES.T, "do not fit its photo")]
)
def test_labels_that_would_be_misread_are_refused(tmp_path, labels, message):
    save(write_two_textures(tmp_path / "set") / "labels" / "1.png", labels)
    with pytest.raises(DetectureError, match=message):
        list(open_dataset(tmp_path / "set").cases())


def test_unpaired_files_are_accounted_for(tmp_path):
    folder = write_two_textures(tmp_path / "set")
    (folder / "labels" / "0.png").unlink()
    (folder / "images" / "1.jpg").unlink()
    dataset = open_dataset(folder)
    assert dataset.left_out == {"with no mask": 1}
    assert {case.id: bool(case.problem) for case in dataset.cases()} == {"1": True, "2": False, "3": False}


@pytest.mark.parametrize("home", ["/home/someone/RWTD/", "C:\\data\\RWTD\\", ""])
def test_the_authors_metadata_from_another_machine(tmp_path, home):
    save_photo(tmp_path / "images" / "7.jpg")
    save(tmp_path / "textures_mask" / "a.png", banded_mask((255, 200, 127)))
    save(tmp_path / "textures_mask" / "b.png", banded_mask((0, 128, 0)))
    textures = [{"description": f"Texture of {n}", "mask_path": f"{home}textures_mask/{n}.png"} for n in "ab"]
    entries = [{"image_path": f"{home}images/7.jpg", "textures": textures}]
    dataset = open_dataset(write_metadata(tmp_path, entries, encoding="utf-8-sig"))
    (case,) = dataset.cases()
    assert (case.id, case.problem, dataset.two_textures) == ("7", None, True)
    assert np.array_equal(case.truth.labels, banded_mask((1, 2, 0)))
    assert [region.description for region in case.truth.regions] == ["Texture of a", "Texture of b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[{", "not valid JSON"),
        ('[{"id": 1}]', "0.image_path"),
        ('[{"image_path": "a/1.jpg"}, {"image_path": "b/1.jpg"}]', "two images with the id 1"),
        ('[{"image_path": "1.jpg", "textures": [{"mask_path": "gone.png"}]}]', "gone.png"),
        ('[{"image_path": "1.jpg", "textures": []}]', "no true region"),
    ],
)
def test_faults_in_metadata_are_named(tmp_path, text, message):
    (tmp_path / "metadata.json").write_text(text)
    with pytest.raises(DetectureError, match=message):
        list(open_dataset(tmp_path).cases())

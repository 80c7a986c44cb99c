import json
import os
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from detecture.miner import ClaudeOptions
from detecture.miner.annotators.base import BadAnswer
from detecture.miner.annotators.loop import AnnotationStopped
from detecture.miner.imaging.drawing import region_colour
from detecture.model import predict
from detecture.schemas import DetectureError
from detecture.schemas.files import sole_writer
from tests.model.fakes import Bands, save, save_photo
from tests.support import banded_mask, files_in

OUT = Path("predictions")


@pytest.fixture
def photos(tmp_path):
    for seed, name in enumerate("ab"):
        save_photo(tmp_path / "photos" / f"{name}.jpg", seed)
    return Path("photos")


def run(photos, method=None, annotator="measured", **options):
    return predict(photos, method=method or Bands(), annotator=annotator, **options)


def record(id_="a"):
    return json.loads((OUT / f"{id_}.json").read_text())


def annotators(id_="a"):
    return {region["annotator"] for region in record(id_)["regions"]}


class Refusing:
    name = "refusing"

    def annotate(self, samples, save):
        for sample in samples:
            save(BadAnswer("no words").about(sample, self.name))


def test_each_photo_gets_a_label_map_a_record_and_a_picture_with_a_legend(photos):
    report = run(photos, k=2)
    assert np.array_equal(Image.open(OUT / "a.png"), banded_mask((1, 2)))
    assert {"method": "bands", "k": 2, "width": 80, "height": 60}.items() <= record().items()
    assert record()["regions"] == [region.model_dump() for region in report.results[0].regions]
    assert all(region.description.startswith("Texture of ") for region in report.results[0].regions)
    legend = np.asarray(Image.open(OUT / "a.overlay.jpg"), int)[420:]
    assert [(abs(legend - region_colour(label)).max(2) < 20).sum() > 100 for label in (1, 2, 3)] == [True, True, False]


def test_a_turned_photo_is_split_upright_at_its_own_size():
    exif = Image.Exif()
    exif[0x0112] = 6
    run(save_photo(Path("a.jpg"), shape=(900, 1500), exif=exif))
    assert Image.open(OUT / "a.png").size == (900, 1500)


def test_a_dark_deep_frame_among_bright_ones_stays_dark():
    frames = [save(Path(f"{peak}.png"), np.full((20, 20), peak, np.uint16)) for peak in (500, 4000)]
    run(frames, method := Bands(), None)
    assert [photo.max() for photo in method.photos] == [31, 249] and run(frames, annotator=None).resumed == 2


def test_bad_photos_are_reported_and_the_rest_go_on(photos):
    (photos / "0-text.jpg").write_text("not a photo")
    (photos / "1-cut.jpg").write_bytes((photos / "a.jpg").read_bytes()[:900])
    (photos / "2-phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    (photos / "3-link.jpg").symlink_to("gone.jpg")
    save(photos / "4-black.png", np.zeros((9, 9, 3), np.uint8))
    report = run(photos)
    assert [Path(name).name[0] for name in report.failed] == list("01234")
    assert {path.name for path in OUT.glob("[!.]*.json")} == {"a.json", "b.json"}


def test_namesakes_keep_their_own_results_in_one_call_or_in_several():
    names = ["x/a.jpg", "y/a.jpg", "y/a.png", "y/A.JPG", "z/a.jpg", os.fsdecode(b"caf\xe9.jpg"), "caf.jpg"]
    paths = [save_photo(Path(name), shape=(20, 30 + number)) for number, name in enumerate(names)]
    ids = [result.id for some in (paths[:4], paths[4:]) for result in run(some).results]
    assert [record(id_)["width"] for id_ in ids] == list(range(30, 37))
    assert len({id_.casefold() for id_ in ids}) == 7
    assert [result.id for result in run(paths[::-1]).results] == ids[::-1]


def test_results_inside_the_input_folder_are_not_taken_for_photos(photos):
    assert [len(run(".").results) for _ in range(2)] == [2, 2]


def test_resuming_redoes_only_a_changed_photo_or_a_damaged_result(photos):
    save_photo(photos / "c.jpg")
    run(photos)
    before = files_in(OUT)
    assert (run(photos, method := Bands()).resumed, method.counts, files_in(OUT)) == (3, [], before)
    save_photo(photos / "a.jpg", shape=(30, 30))
    (OUT / "b.png").write_bytes(b"")
    assert (run(photos).resumed, record()["width"], files_in(OUT)["b.png"]) == (1, 30, before["b.png"])


def test_another_count_or_revision_is_redone_and_another_method_refused(photos):
    run(photos)
    assert (run(photos, k=2).replaced, len(record()["regions"])) == (2, 2)
    assert run(photos, Bands(revision="2"), k=2).replaced == 2
    with pytest.raises(DetectureError, match="method: bands then, other now"):
        run(photos, Bands("other"))


@pytest.mark.parametrize("writes", range(10))
def test_a_stop_before_any_write_resumes_to_the_same_files(photos, monkeypatch, writes):
    run(photos, out="whole")
    run(photos, k=2)
    allowed, replace = iter(range(writes)), Path.replace

    def replace_until_stopped(path, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace_until_stopped)
        run(photos)
    run(photos)
    assert files_in(OUT) == files_in(Path("whole"))


def test_a_folder_that_is_in_use_is_left_alone(photos):
    with pytest.raises(DetectureError, match="already holds other files"):
        run(photos, out=photos)
    with sole_writer(OUT), pytest.raises(DetectureError, match="Another process"):
        run(photos)


def test_descriptions_are_added_later_and_survive_a_failed_upgrade(photos):
    run(photos, annotator=None)
    assert annotators() == {None}
    assert (run(photos).resumed, annotators()) == (2, {"measured"})
    assert (run(photos, annotator=Refusing()).results[0].problem, annotators()) == ("no words", {"measured"})


@pytest.mark.parametrize("name", ["a.png", "a.json", "a.overlay.jpg"])
def test_a_file_that_was_cut_short_is_made_again(photos, name):
    run(photos)
    before = files_in(OUT)
    os.truncate(OUT / name, len(before[name]) // 2)
    assert (run(photos).rebuilt, files_in(OUT)) == ([] if "overlay" in name else ["a"], before)


def test_paid_descriptions_outlive_a_lost_label_map_and_are_set_aside_when_replaced(photos, claude):
    run(photos, annotator="claude")
    paid = {id_: record(id_) for id_ in "ab"}
    (OUT / "a.png").unlink()
    assert (run(photos, annotator=None).rebuilt, record()) == (["a"], paid["a"])
    copies = run(photos / "a.jpg", annotator=None, k=2).set_aside + run(photos / "b.jpg").set_aside
    assert [json.loads(path.read_text()) for path in copies] == list(paid.values())
    assert run(photos, k=4).set_aside == []


def test_a_dry_run_changes_no_result_and_binds_no_later_command(photos):
    dry = {"annotator": "claude", "claude": ClaudeOptions(dry_run=True)}
    assert len(run(photos, **dry).results) == 2
    run(photos, Bands("other"))
    results = {name: content for name, content in files_in(OUT).items() if "/" not in name}
    run(photos, Bands("other"), k=2, **dry)
    assert results.items() <= files_in(OUT).items()


def test_a_photo_that_is_too_much_for_memory_is_named_and_a_full_gpu_stops_the_job(photos):
    class Failing(Bands):
        def partition(self, photo, k=None):
            return super().partition(photo) if self.counts.append(k) or len(self.counts) > 1 else self.fail()

    method = Failing("full")
    method.fail = lambda: (_ for _ in ()).throw(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB."))
    with pytest.raises(DetectureError, match="GPU has too little free memory"):
        run(photos, method)
    for number, allocate in enumerate((np.empty, torch.empty)):
        method = Failing(revision=str(number))
        method.fail = partial(allocate, 2**56)
        report = run(photos, method)
        assert (list(report.failed), [result.id for result in report.results]) == (["photos/a.jpg"], ["b"])


def test_ids_are_file_names_on_windows_too():
    paths = [
        save_photo(Path(name))
        for name in ("CON.jpg", "aux.old.jpg", "what?.jpg", "nul/x.jpg", "dot./x.jpg", "it's.jpg")
    ]
    ids = [result.id for result in run(paths, annotator=None).results]
    parts = [part for id_ in ids for part in f"{id_}.png".split("/")]
    assert not [part for part in parts if part.partition(".")[0].upper() in ("CON", "AUX", "NUL")]
    assert not [part for part in parts if "?" in part or part.endswith(".")] and ids[-1] == "it's"


def test_a_methods_own_words_stay_unless_an_annotator_is_named(photos):
    words = [f"Texture of {name}, rough, here" for name in "xyz"]
    run(photos, Bands(descriptions=words), "auto")
    assert annotators() == {"bands"}
    run(photos, Bands(descriptions=words), "measured")
    assert annotators() == {"measured"}


@pytest.mark.parametrize("annotator", ["measured", "claude"])
def test_many_regions_are_described_and_drawn(claude, annotator):
    method = Bands()
    method.most_regions = 32
    [result] = run(save_photo(Path("a.jpg"), shape=(320, 80)), method, annotator, k=32).results
    assert (result.problem, len({region.description for region in result.regions})) == (None, 32)


def test_claude_holds_to_its_limit_and_is_paid_once(photos, claude):
    with pytest.raises(AnnotationStopped, match="--max-cost") as stop:
        run(photos, annotator="claude", claude=ClaudeOptions(max_cost=0))
    assert (len(stop.value.report.results), annotators()) == (2, {None})
    picture = (OUT / "a.overlay.jpg").read_bytes()
    report = run(photos, annotator="claude", claude=ClaudeOptions(max_cost=1))
    assert (report.resumed, report.spending["answers"], annotators()) == (2, 2, {report.annotator})
    assert (OUT / "a.overlay.jpg").read_bytes() != picture
    again = run(photos, annotator="claude", claude=ClaudeOptions(max_cost=0), out="again")
    assert again.results == report.results

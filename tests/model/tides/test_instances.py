import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as rle
from pycocotools.coco import COCO
from skimage import data as pictures

from detecture.model import evaluate_instances, instances
from detecture.model.tides.finder import InstanceFinder
from detecture.model.tides.settings import Settings
from detecture.model.tides.texts import KINDS, WORDS
from detecture.schemas import DetectureError
from tests.model.fakes import run_detecture, save

QUICK = [f"--setting={one}" for one in ("window-sizes=640", "most_points=24", "sam2_side=512")]


def test_a_cat_is_found_and_a_photo_without_one_gives_an_empty_result(monkeypatch):
    monkeypatch.setitem(WORDS, "objects", ["plate", "spoon", "cat"])
    monkeypatch.setattr(
        "detecture.model.tides.texts.KINDS", {name: KINDS[name] for name in ("animal", "mammal", "pet")}
    )
    monkeypatch.setitem(WORDS, "surfaces", ["wall", "wood"])
    save(Path("photos/cat.png"), pictures.chelsea())
    save(Path("photos/brick.png"), pictures.brick())
    Path("photos/broken.jpg").write_text("not a photo")
    command = "instances", "photos", "--classes", " Cat,,zebra ,cat,animals", *QUICK
    done = run_detecture(*command)
    assert done.exit_code == 1 and "broken.jpg" in done.stderr

    found = COCO("instances/instances.json")
    assert [one["file_name"] for one in found.imgs.values()] == ["brick.png", "cat.png"] and not found.imgToAnns[1]
    assert {found.cats[one["category_id"]]["name"] for one in found.anns.values()} == {"cat", "animals"}
    assert any(found.annToMask(one)[180, 230] for one in found.anns.values())
    assert Path("instances/cat.overlay.jpg").exists()

    monkeypatch.setattr(InstanceFinder, "find_both", None)
    assert run_detecture("instances", "photos/brick.png", *command[2:]).exit_code == 0
    assert COCO("instances/instances.json").dataset == found.dataset
    assert "other settings (classes" in run_detecture("instances", "photos", "--classes", "dog", *QUICK).stderr
    assert "bandwidth: Input should be" in run_detecture(*command, "--setting", "bandwidth=0").stderr


def coco_file(path, boxes, names=("cat", "dog"), photos=("a.jpg", "b.jpg")):
    """`boxes` are (photo, name, width): each fills a 20×20 photo up to that column."""
    annotations = []
    for number, (photo, name, width) in enumerate(boxes, 1):
        shape = rle.encode(np.asfortranarray(np.tile(np.arange(20) < width, (20, 1)), np.uint8))
        ids = {"id": number, "image_id": photos.index(photo), "category_id": names.index(name)}
        shape["counts"] = shape["counts"].decode()
        annotations.append(ids | {"segmentation": shape, "area": 20 * width, "iscrowd": 0, "score": 1})
    images = [{"id": id_, "file_name": name, "width": 20, "height": 20} for id_, name in enumerate(photos)]
    categories = [{"id": id_, "name": name} for id_, name in enumerate(names)]
    Path(path).write_text(json.dumps({"images": images, "categories": categories, "annotations": annotations}))
    return path


def test_predictions_are_matched_by_name_and_scored_by_the_coco_evaluator():
    truth = coco_file("truth.json", [("a.jpg", "cat", 10), ("b.jpg", "dog", 18)])
    found = [("a.jpg", "Cat", 10), ("b.jpg", "dog", 13)]  # the dog's IoU of 0.72 passes five of the ten thresholds
    report = evaluate_instances(truth, predictions=coco_file("some.json", found, ("dog", "Cat"), ("b.jpg", "a.jpg")))
    ap = report.ap["given"]
    assert (ap.low, ap.value, ap.high, report.figures["given"]["AP"]) == pytest.approx((50, 75, 100, 75))
    empty = run_detecture("evaluate", truth, "--predictions", coco_file("none.json", []))
    assert "0.0 [0.0, 0.0]" in empty.stdout
    with pytest.raises(DetectureError, match="shares no photo"):
        evaluate_instances(truth, predictions=coco_file("other.json", [], photos=["c.jpg"]))
    with pytest.raises(DetectureError, match="--images"):
        evaluate_instances(truth)


def test_no_evaluation_overwrites_the_report_of_another(monkeypatch):
    truth = coco_file("truth.json", [("a.jpg", "cat", 10), ("b.jpg", "dog", 18)])
    for name in ("a.jpg", "b.jpg"):
        save(Path(name), np.zeros((20, 20, 3), np.uint8))
    monkeypatch.setattr(InstanceFinder, "find_both", lambda finder, photo: {"raw": [], "io": []})
    monkeypatch.setattr("detecture.model.tides.evaluation.RESAMPLES", 2)
    reports = [
        evaluate_instances(truth),
        evaluate_instances(truth, limit=1),
        evaluate_instances(truth, settings=Settings(most_points=5)),
        evaluate_instances(truth, predictions=coco_file("some.json", [("a.jpg", "cat", 10)])),
        evaluate_instances(truth, predictions=coco_file("some.json", [("a.jpg", "cat", 2)])),
    ]
    assert len({report.out for report in reports}) == len(reports)
    assert evaluate_instances(truth, settings=Settings()).out == reports[0].out


def test_a_photo_that_is_too_much_for_memory_is_named_and_the_job_goes_on(monkeypatch):
    def find_both(finder, photo):
        if len(photo) > 20:
            raise MemoryError
        return {"raw": [], "io": []}

    monkeypatch.setattr(InstanceFinder, "find_both", find_both)
    for name, side in (("huge.png", 30), ("small.png", 20)):
        save(Path("photos", name), np.zeros((side, side, 3), np.uint8))
    report = instances("photos", "cat")
    assert list(report.ids.values()) == ["small"]
    assert [(Path(photo).name, "memory" in cause) for photo, cause in report.failed.items()] == [("huge.png", True)]


@pytest.fixture
def searched(monkeypatch):
    """The photos that the finder is given."""
    photos = []
    monkeypatch.setattr(InstanceFinder, "find_both", lambda _, photo: photos.append(photo) or {"raw": [], "io": []})
    return photos


def test_a_dark_deep_frame_among_bright_ones_stays_dark(searched):
    frames = [save(Path(f"{peak}.png"), np.full((20, 20), peak, np.uint16)) for peak in (500, 4000)]
    for _ in range(2):
        instances(frames, "cat")
    assert [photo.max() for photo in searched] == [31, 249]


def test_a_result_outlives_a_photo_that_cannot_be_read_for_a_while(searched):
    photo = save(Path("photos/a.png"), np.zeros((20, 20, 3), np.uint8))
    whole = photo.read_bytes()
    instances("photos", "cat")
    photo.write_bytes(whole[:40])
    assert len(instances("photos", "cat").failed) == 1 and len(COCO("instances/instances.json").imgs) == 1
    photo.write_bytes(whole)
    assert not instances("photos", "cat").failed and len(searched) == 1

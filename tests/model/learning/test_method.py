import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from detecture.miner import mine
from detecture.model import evaluate, load_method, predict
from detecture.schemas import DetectureError, Run
from tests.model.fakes import run_detecture
from tests.model.learning.pictures import scene, write_corpus


@pytest.fixture
def predicted(learnt):
    root = write_corpus("test", [11, 12])
    return predict(root / "images", method=load_method(learnt.checkpoint)).out


def test_predict_writes_class_ids_and_areas_and_names_the_photo_to_label_next(learnt):
    images = write_corpus("test", [11, 12]) / "images"
    Image.new("RGB", (60, 60), (120, 65, 120)).save(images / "between.png")
    result = run_detecture("predict", images, "--checkpoint", learnt.checkpoint)
    assert result.stdout.partition("label next:\n")[2].split()[1] == str(images / "between.png")
    labels = np.asarray(Image.open("predictions/11.png"))
    assert (labels == scene(11)[1]).mean() > 0.9
    heading, first, *_ = csv.reader(Path("predictions/areas.csv").read_text().splitlines())
    assert heading == ["photo", "id", "water", "'=brick", "dustbin"]
    assert list(map(float, first[2:])) == pytest.approx([(labels == 2).mean(), (labels == 7).mean(), 0], abs=1e-6)
    assert [one["class_id"] for one in json.loads(Path("predictions/11.json").read_text())["regions"]] == [2, 7]


def test_evaluate_gives_each_class_its_iou_from_the_checkpoint_or_its_maps_and_leaves_out_examples(learnt, predicted):
    from_maps = evaluate("test", predictions=predicted)
    report = evaluate(write_corpus("test", [0]), method=load_method(learnt.checkpoint))
    assert report.images == 2 and sum(report.left_out.values()) == 1
    assert report.names == from_maps.names and report.names.keys() == {"water", "=brick"}
    assert report.mean_over_names > 0.85


@pytest.mark.parametrize(
    "options",
    [{"root": "predictions"}, {"root": "test", "masks": "predictions"}, {"root": "predictions", "images": "moved"}],
)
def test_its_label_maps_are_mined_as_model_labelled(predicted, options):
    if "images" in options:
        shutil.move("test/images", "moved")
        with pytest.raises(DetectureError, match="have moved"):
            mine("folder", root=predicted, workers=1)
    run = Run(mine("folder", **options, threshold=0, annotator="none", workers=1).run)
    assert run.info.labelled_by == "model"
    assert [{one.class_name for one in sample.regions} for sample in run.all_samples()] == [{"water", "=brick"}] * 2


@pytest.mark.parametrize("option", [("--k", 2), ("--texture", "water"), ("--detail", 0.5)])
def test_options_of_other_methods_are_refused(learnt, option):
    result = run_detecture("predict", write_corpus("test", [1]) / "images", "--checkpoint", learnt.checkpoint, *option)
    assert result.exit_code == 1 and option[0] in result.stderr and not Path("predictions").exists()

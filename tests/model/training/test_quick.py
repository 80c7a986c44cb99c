"""Training `quick` on the real DINOv2, on scenes whose regions no untrained method could guess."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from PIL import Image
from skimage import data as pictures
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from detecture.miner import export_hf, mine
from detecture.model import evaluate, load_method, segment, train
from detecture.model.checkpoints.checkpoint import Checkpoint
from detecture.model.evaluation.metrics import score
from detecture.model.training.data import TrainingData
from detecture.model.training.trainer import Trainer
from detecture.schemas import DetectureError
from tests.model.fakes import run_detecture
from tests.model.training.jobs import train_in_two_processes, weights
from tests.support import GRASS, PERSON, SKY, banded_mask, write_ade20k
from tests.textures import texture

# Two unlike patterns are one class, and a third is in no region.
CLASSES = {"stripes": SKY, "dots": SKY, "speckles": GRASS, "checks": PERSON}
LABELS = np.zeros(256, np.uint8)
LABELS[[SKY, GRASS]] = 1, 2


def scene(seed):
    patterns = np.random.default_rng(seed).permutation(list(CLASSES))
    bands = banded_mask(range(4), (256, 256))
    photo = np.choose(bands[..., None], [texture(name, 0) for name in patterns])
    return photo, np.array([CLASSES[name] for name in patterns], np.uint8)[bands]


def mined(folder, seeds):
    photos, masks = zip(*map(scene, seeds), strict=True)
    corpus = write_ade20k(folder / "corpus", masks)
    for path, photo in zip(sorted(corpus.rglob("*.jpg")), photos, strict=True):
        Image.fromarray(photo).save(path, quality=95)
    return mine("ade20k", root=corpus, out=folder / "run", threshold=0, annotator="none", workers=1).run


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return mined(tmp_path_factory.mktemp("scenes"), range(8))


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("frozen")


@pytest.fixture(scope="module")
def trained(scenes, cache, tmp_path_factory):
    return train(scenes, out=tmp_path_factory.mktemp("quick"), epochs=12, batch_size=1, validation=0.25, cache=cache)


def test_it_learns_what_belongs_together_and_the_dustbin_and_says_that_it_did(trained, scenes):
    assert trained.comparison.samples == 2 and trained.comparison.gain["piou"].value > 0.3
    photo, mask = scene(100)
    partition = segment(photo, method=load_method(shutil.copytree(trained.checkpoint, "moved")), annotator="measured")
    assert (partition.labels == LABELS[mask]).mean() > 0.93 and partition.described
    assert partition.method == "detecture:quick"

    again = "train", scenes, "--out", trained.checkpoint.parent, "--epochs=12", "--batch-size=1", "--validation=0.25"
    said = run_detecture(*again).stdout
    assert f"{trained.comparison.untrained['piou']:.3f}" in said and "too few to tell" in said
    assert "quick preset" in (trained.checkpoint / "README.md").read_text()


def test_a_count_and_a_detail_hold_and_a_tiny_photo_is_split(trained):
    method, photo = load_method(trained.checkpoint), scene(101)[0]
    assert [len(method.partition(photo, k).regions) for k in (1, 5)] == [1, 5]
    assert len({method.revision, method.at(0.1).revision, method.at(0.9).revision}) == 3
    assert method.partition(photo[::128, ::64]).labels.shape == (2, 4)


def test_a_photo_unlike_the_training_data_is_left_to_the_untrained_methods(trained):
    photo, quick = pictures.coffee(), load_method(trained.checkpoint)
    assert np.array_equal(quick.partition(photo).labels, load_method().partition(photo).labels)
    asked = load_method(textures=["wood"]).partition(photo)
    assert asked.regions and np.array_equal(quick.find(photo, ["wood"]).labels, asked.labels)


def test_the_bridge_teaches_asking_the_words_of_the_data(trained):
    run = mined(Path("other"), [102, 103])
    report = evaluate(run, method=load_method(trained.checkpoint), mode="named", baseline="untrained")
    assert report.images == 2 and report.scores["name_iou"].value > 0.8 and report.gain["name_iou"].value > 0.2
    assert "needs no checkpoint" in (report.out / "index.html").read_text()


def test_a_stopped_training_resumes_to_the_same_result_and_an_export_trains_as_its_run(scenes, cache, monkeypatch):
    options = {"epochs": 2, "validation": 0, "cache": cache}
    train(export_hf(scenes).out, out="whole", **options)
    step = Trainer.step

    def stopping(trainer, now):
        if now.number == 4:
            raise KeyboardInterrupt
        return step(trainer, now)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "step", stopping)
        train(scenes, out="stopped", **options)
    assert train(scenes, out="stopped", **options).resumed_at == 2
    torch.testing.assert_close(weights("stopped"), weights("whole"), atol=0, rtol=0)
    logged = EventAccumulator("stopped/logs").Reload()
    assert [one.step for one in logged.Scalars("train/loss")] == [1, 2, 3, 4]


def test_two_processes_train_as_one_does_beside_a_callers_own_accelerator(scenes, cache, request):
    request.addfinalizer(lambda: AcceleratorState._reset_state(reset_partial_state=True))
    Accelerator(mixed_precision="bf16")
    train(scenes, out="one", max_steps=3, validation=0, cache=cache)
    train_in_two_processes(scenes, "--out=two", "--max-steps=3", "--validation=0", f"--cache={cache}")
    one, two = (torch.cat([value.flatten() for value in weights(out).values()]) for out in ("one", "two"))
    assert (one - two).abs().mean() < 1e-6  # Adam enlarges the rounding of the few gradients that are nearly 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="this system has no /dev/full")
def test_a_full_temporary_folder_is_named(scenes, monkeypatch):
    with open("/dev/full", "r+b") as full:
        monkeypatch.setattr("detecture.model.training.job.TrainingData", lambda: TrainingData(spool=full))
        with pytest.raises(DetectureError, match="set TMPDIR"):
            train(scenes)


def test_a_start_from_a_checkpoint_keeps_what_it_knew_and_which_scenes_it_saw(trained, scenes):
    other = mined(Path("other"), [104, 105])
    report = train(other, start=trained.checkpoint, max_steps=1, validation=0, rates={"head": 1e-5})
    photo, mask = scene(106)
    assert score(LABELS[mask], load_method(report.checkpoint).partition(photo).labels).piou > 0.85
    assert len(Checkpoint(report.checkpoint).info.prints) == 10
    with pytest.raises(DetectureError, match="8 whose scenes the checkpoint was trained or validated on"):
        evaluate(scenes, method=load_method(report.checkpoint))
    with pytest.raises(DetectureError, match="holds the checkpoint of --start"):
        train(other, start=report.checkpoint)


def test_scenes_that_the_start_learnt_from_are_not_set_aside(trained, scenes, cache):
    report = train(scenes, start=trained.checkpoint, max_steps=1, validation=0.5, cache=cache)
    first, second = (Checkpoint(one.checkpoint).info for one in (trained, report))
    assert second.validation_base_ids == first.validation_base_ids


def test_regions_with_no_words_train_too(scenes, cache, monkeypatch):
    monkeypatch.setattr("detecture.model.training.quick._texts", lambda region: [])
    method = load_method(train(scenes, max_steps=2, validation=0, cache=cache).checkpoint)
    assert method.partition(scene(0)[0]).regions
    assert method.find(scene(0)[0], ["stripes"]).labels.shape == (256, 256)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stage1-epochs=2"], "Add --preset compact"),
        (["--vlm=other"], "Add --preset compact"),
        (["--preset=compact", "--epochs=2"], "--epochs belongs to quick"),
        (["--epochs=0"], "--epochs"),
        (["--rate=lora=1e-4"], "the groups of quick are bridge, head"),
        (["--start=nowhere"], "holds no checkpoint"),
    ],
)
def test_options_that_do_not_apply_are_refused_and_leave_nothing(scenes, options, message):
    done = run_detecture("train", scenes, *options)
    assert done.exit_code == 1 and message in done.stderr and not os.listdir()


def test_the_command_predicts_with_it(trained):
    Image.fromarray(scene(107)[0]).save("photo.png")
    done = run_detecture(
        "predict", "photo.png", "--checkpoint", trained.checkpoint, "--detail=0.4", "--no-describe", "--json"
    )
    assert len(json.loads(done.stdout)["results"][0]["regions"]) == 2
    assert (
        "takes neither"
        in run_detecture("predict", "photo.png", "--checkpoint", trained.checkpoint, "--anchor-free").stderr
    )

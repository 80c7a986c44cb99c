"""Training the `paper` preset at a tiny size, and using what it writes."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from detecture.miner import export_hf, mine
from detecture.miner.imaging.photos import encode_jpeg
from detecture.miner.samples import pixels_of
from detecture.model import evaluate, load_method, train
from detecture.model.checkpoints.checkpoint import Checkpoint
from detecture.model.checkpoints.presets import PRESETS
from detecture.model.evaluation.metrics import score
from detecture.model.networks.pixels import squash, winners
from detecture.model.training import settings
from detecture.model.training.data import TrainingData
from detecture.model.training.trainer import Trainer
from detecture.schemas import DetectureError, Run
from tests.model.fakes import run_detecture, save
from tests.model.tiny import SIDE, tokenizer
from tests.model.training.jobs import train_in_two_processes, weights
from tests.support import banded_mask, files_in, write_ade20k

FAST = dict.fromkeys(("bridge", "head", "dustbin", "lora", "seg"), 1e-2)
SHORT = {"preset": "paper", "stage1_epochs": 2, "stage2_epochs": 2, "batch_size": 2, "rates": FAST}


@pytest.fixture(scope="module", autouse=True)
def small_labels():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(settings.DEFAULTS, "paper", settings.DEFAULTS["paper"].replace(label_side=64))
        yield


@pytest.fixture(scope="module")
def overfitted(few_scenes, tiny_models, tmp_path_factory, small_labels):
    options = SHORT | {"stage1_epochs": 10, "stage2_epochs": 240, "batch_size": 3, "validation": 0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DETECTURE_CACHE", str(tmp_path_factory.getbasetemp() / "trainers-cache"))
        return train(few_scenes, out=tmp_path_factory.mktemp("overfitted"), **options, **tiny_models).checkpoint


def test_a_few_samples_are_reproduced_live_after_saving_and_loading(overfitted, few_scenes, monkeypatch):
    monkeypatch.setenv("DETECTURE_CACHE", str(overfitted.parents[1] / "trainers-cache"))
    method = load_method(shutil.copytree(overfitted, "moved"))
    assert sorted(os.listdir(overfitted)) == ["README.md", "checkpoint.json", "weights.safetensors"]
    for sample in Run(few_scenes).samples():
        photo, truth = pixels_of(sample)
        partition = method.partition(photo)
        assert [one.description for one in partition.regions] == [one.description for one in sample.regions]
        assert partition.well_formed and score(truth, partition.labels).piou > 0.8
    language_model = method.network.language_model  # a tiny model is lost under an instruction that it never read
    language_model.architecture = PRESETS["paper"].replace(prompt=PRESETS["paper"].prompt.replace(exact=None))
    assert len(method.partition(photo, k=1).regions) == 1


def test_predict_finds_a_users_own_textures_in_their_order(overfitted, few_scenes):
    sample = next(Run(few_scenes).samples())
    photo, texts = save(Path("photo.png"), pixels_of(sample)[0]), [one.description for one in sample.regions]
    truth, maps = pixels_of(sample)[1], {}
    for route in ("--anchor-free", "--sam-text", "--no-describe"):
        told = "--texture", texts[0], "--texture", texts[1].removeprefix("Texture of "), route
        done = run_detecture("predict", photo, "--checkpoint", overfitted, *told, "--out", route[2:], "--json")
        regions = json.loads(done.stdout)["results"][0]["regions"]
        found = [region["description"] for region in regions]
        assert all(0.5 < region["confidence"] <= 1 for region in regions) or route != "--no-describe"
        maps[route] = np.asarray(Image.open(f"{route[2:]}/photo.png"))
        assert found == texts or route == "--sam-text"  # the one route whose weights are random
    assert (maps["--no-describe"] == truth).mean() > 0.9
    assert (maps["--anchor-free"] != maps["--no-describe"]).any()
    method = load_method(overfitted, sam_text=True)
    lanes = method._sam.text_logits(squash(pixels_of(sample)[0], SIDE), tokenizer(), texts).detach()
    assert np.array_equal(maps["--sam-text"], 1 + winners(lanes, truth.shape))


def test_evaluate_leaves_out_the_scenes_that_were_trained_on(overfitted, few_scenes):
    with pytest.raises(DetectureError, match="3 whose scenes the checkpoint was trained or validated on"):
        evaluate(few_scenes, method=load_method(overfitted))
    corpus = write_ade20k(
        Path("corpus"), [banded_mask(shape=(64, 64))] * 2, first_seed=10
    )  # other photos with the trained ids
    trained = pixels_of(next(Run(few_scenes).samples()))[0]
    max(corpus.rglob("*.jpg")).write_bytes(encode_jpeg(trained))  # and a trained photo under another id
    run = mine("ade20k", root=corpus, workers=1).run
    for mode in ("teacher-forced", "swapped", "blind"):
        report = json.loads(run_detecture("evaluate", run, "--checkpoint", overfitted, "--mode", mode, "--json").stdout)
        assert (report["images"], list(report["left_out"].values())) == (1, [1])
        assert (report["checkpoint"], report["revision"]) == (str(overfitted), Checkpoint(overfitted).digest())
    [result] = Path("evaluations").glob("*swapped/predictions/*.json")
    truth = {region.position: region.name for region in next(Run(run).samples()).regions}
    assert all(truth[region["position"]] != region["name"] for region in json.loads(result.read_text())["regions"])


def test_a_checkpoint_holds_no_path_and_finds_its_models_on_another_machine(overfitted, tiny_models):
    assert not any(str(tiny_models["vlm"].parent).encode() in content for content in files_in(overfitted).values())
    shared = Checkpoint(shutil.copytree(overfitted, "shared"))
    shutil.copytree(tiny_models["sam"], "sam3")
    shutil.copytree(tiny_models["sam"], "qwen")
    with pytest.raises(DetectureError, match="a folder called qwen, which is not here or has changed"):
        shared.architecture()
    shutil.copytree(tiny_models["vlm"], "shared/qwen")
    assert shared.architecture().vlm == str(Path("shared/qwen").resolve())


def test_a_damaged_checkpoint_is_trained_again(few_scenes, tiny_models):
    train(few_scenes, out="out", **SHORT, **tiny_models)
    before = files_in(Path("out/checkpoint"))
    os.truncate("out/checkpoint/weights.safetensors", 5000)
    assert train(few_scenes, out="out", **SHORT, **tiny_models).resumed_at == 0
    assert files_in(Path("out/checkpoint")) == before


def test_only_the_intended_parameters_move_in_each_stage(few_scenes, tiny_models, monkeypatch):
    moved, step = {1: set(), 2: set()}, Trainer.step

    def watched(trainer, now):
        network = trainer.objective.network
        groups = {id(one): name.partition(".")[0] for name, one in network.trained().items()}
        before = [one.detach().clone() for one in network.parameters()]
        losses = step(trainer, now)
        pairs = zip(network.parameters(), before, strict=True)
        moved[now.stage] |= {groups.get(id(one), "frozen") for one, old in pairs if not torch.equal(one, old)}
        assert not any(module.training for module in network.modules())
        return losses

    monkeypatch.setattr(Trainer, "step", watched)
    report = train(few_scenes, **SHORT, **tiny_models)
    assert moved == {1: {"bridge", "head", "dustbin"}, 2: {"bridge", "head", "dustbin", "lora", "seg"}}
    assert (report.train_samples, report.validation_samples) == (2, 1) and report.best["step"] > 2
    assert Path("training/paper/validation.jpg").exists() and list(Path("training/paper/logs").iterdir())


@pytest.mark.parametrize("stop_at", [2, 4])
def test_a_stopped_training_resumes_to_the_same_result(few_scenes, tiny_models, monkeypatch, stop_at):
    train(few_scenes, out="whole", **SHORT, **tiny_models)
    step = Trainer.step

    def stopping(trainer, now):
        losses = step(trainer, now)
        if now.number == stop_at:
            raise KeyboardInterrupt
        return losses

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "step", stopping)
        train(few_scenes, out="stopped", **SHORT, **tiny_models)
    with pytest.raises(DetectureError, match="seed: 42 then, 1 now"):
        train(few_scenes, out="stopped", seed=1, **SHORT, **tiny_models)
    assert train(few_scenes, out="stopped", **SHORT, **tiny_models).resumed_at == stop_at - 1
    torch.testing.assert_close(weights("stopped"), weights("whole"), atol=0, rtol=0)


def test_two_processes_give_the_same_update_as_one(few_scenes, tiny_models, monkeypatch):
    monkeypatch.setitem(settings.DEFAULTS, "paper", settings.DEFAULTS["paper"].replace(label_side=1008))
    options = {"preset": "paper", "stage1_epochs": 1, "stage2_epochs": 2, "validation": 0, **tiny_models}
    train(few_scenes, out="one", rates={"lora": 1e-4}, **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    train_in_two_processes(few_scenes, "--out=two", "--rate=lora=1e-4", *flags)
    torch.testing.assert_close(weights("two"), weights("one"), atol=2e-6, rtol=0)
    assert max(one.abs().max() for name, one in weights("two").items() if "lora_B" in name) > 5e-5


def test_scenes_are_never_split_and_an_export_reads_as_its_run(demo_run):
    from detecture.miner import augment

    for number in range(5):
        save(
            Path("textures", f"{number}.png"), np.random.default_rng(number).integers(256, size=(64, 64, 3), dtype="u1")
        )
    variants = augment(demo_run, "textures", strengths=[1], workers=1).run
    with TrainingData() as data, TrainingData() as exported:
        data.read([demo_run, variants], 0.2, 0.2, False, ())
        exported.read([export_hf(demo_run, variants).out], 0.2, 0.2, False, ())
    trained, validated = ({one.sample.base_id for one in part} for part in (data.train, data.validation))
    assert trained.isdisjoint(validated) and len(data.validation) == 2 * len(validated) > 0
    assert data.left_out["held out"] and exported.digest() == data.digest()


def test_undescribed_samples_and_damaged_checkpoints_are_refused(corpus, overfitted):
    with pytest.raises(DetectureError, match="8 pending samples"):
        train(mine("ade20k", root=corpus, annotator="none", workers=1).run, preset="compact")
    Path(shutil.copytree(overfitted, "cut"), "weights.safetensors").write_bytes(b"\x10" * 40)
    with pytest.raises(DetectureError, match="damaged or cut short"):
        Checkpoint("cut").restore({})

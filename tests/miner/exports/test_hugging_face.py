import io
import os
import re
import shutil
from pathlib import Path

import datasets
import numpy as np
import pytest
import yaml
from PIL import ExifTags, Image

from detecture.miner import annotate, export_hf, mine
from detecture.miner.exports import hugging_face
from detecture.schemas import Annotation, Decision, Description, DetectureError, Export, Run
from tests.support import ROOT, banded_mask, files_in, write_ade20k


def card_of(folder):
    return (folder / "README.md").read_text("utf-8")


def test_ade20k_loads_with_179_described_samples(data):
    mine("ade20k", root=data / "ade20k", recipe="paper", workers=1)
    report = export_hf()
    dataset = datasets.load_dataset(str(report.out))

    assert report.out == Path("exports/TextureADE") and dataset.num_rows == {"val": 179}
    for sample in dataset["val"]:
        areas = np.bincount(np.ravel(sample["label_map"]))[1:].tolist()
        assert sample["image"].size == sample["label_map"].size
        assert [region["area"] for region in sample["regions"]] == areas
        assert len({region["description"] for region in sample["regions"]} - {None}) == len(areas)
    assert all(
        word in card_of(report.out) for word in ("non-commercial", "Zhou", "no language model", "| 1500 | 179 |")
    )


def test_a_new_export_in_the_same_place_is_not_read_from_the_cache_of_the_old(demo_run):
    before = datasets.load_dataset(str(export_hf().out), split="val")["id"]
    first = next(Run(demo_run).samples())
    Run(demo_run).decisions.append([Decision(id=first.id, digest=first.digest, dropped=True)])
    assert list(datasets.load_dataset(str(export_hf().out), split="val")["id"]) == list(before)[1:]


@pytest.mark.parametrize("images", [True, False])
def test_each_split_loads_and_the_cards_example_runs(demo_run, images, monkeypatch, capsys):
    monkeypatch.setattr(hugging_face, "SHARD_BYTES", 20_000)
    mine("demo", split="train", limit=6)
    report = export_hf(images=images)

    dataset = datasets.load_dataset(str(report.out))
    assert dataset.num_rows == report.splits and report.splits.keys() == {"train", "val"}
    assert ("image" in dataset["val"].features) == images and len(list(report.out.glob("data/val-*"))) > 1
    assert list(Export(report.out).samples("val", images)) == list(Run(demo_run).samples(images))
    monkeypatch.chdir(report.out.parent)
    exec(re.search(r"```python\n(.*?)```", card_of(Path(report.out.name)), re.DOTALL)[1], {})
    assert next(Export(report.out.name).samples("train", False)).regions[0].description in capsys.readouterr().out


def test_nothing_of_the_camera_or_the_machine_is_exported(corpus, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "a private name"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (48.0, 51.0, 30.0)
    for path in corpus.rglob("*.jpg"):
        Image.open(path).save(path, exif=exif, comment="a private comment", xmp=b"<x>a private place</x>")
    mine("ade20k", root=corpus)
    out = export_hf().out

    for sample in Export(out).samples():
        assert not Image.open(io.BytesIO(sample.image)).getexif() and b"private" not in sample.image
    assert not any(str(tmp_path).encode() in content for content in files_in(out).values())


def test_markup_in_descriptions_stays_text_on_the_card(demo_run):
    run = Run(demo_run)
    sample = next(run.samples())
    words = Description(name="<img src=x>", appearance="[a](http://b)\n# c", position="{{ 7 * 7 }} | d")
    run.annotations.append(
        [Annotation(id=sample.id, digest=sample.digest, annotator="<b>", descriptions=[words] * len(sample.regions))]
    )
    card = card_of(export_hf().out)
    assert r"&lt;img src=x&gt;, \[a\](http\://b) \# c, {{ 7 \* 7 }} \| d" in card and "<b>" not in card
    assert yaml.safe_load(card.split("---")[1])["task_categories"] == ["image-segmentation"]


def test_drops_and_tags_filter_an_export_and_are_counted(demo_run):
    run = Run(demo_run)
    first, second, *rest = run.samples()
    run.decisions.append([Decision(id=first.id, digest=first.digest, dropped=True)])
    run.annotations.append([run.annotations.read()[second.id].replace(tags=["object_dominated"])])

    report = export_hf(exclude_tags=["Object-Dominated"])
    assert report.left_out == {"dropped": 1, "object_dominated": 1}
    assert list(Export(report.out).samples()) == rest
    with pytest.raises(DetectureError, match="no tag called blurry"):
        export_hf(exclude_tags=["blurry"])
    with pytest.raises(DetectureError, match="not been verified"):
        export_hf(exclude_tags=["mixed_region"])


def test_a_bare_export_takes_the_runs_that_belong_together(demo_run, corpus):
    mine("ade20k", root=corpus)
    assert export_hf().splits == {"val": 8}
    mine("ade20k", root=corpus, recipe="released", out="runs/released")
    with pytest.raises(DetectureError, match=r"(?s)runs/ade20k-val .*runs/released "):
        export_hf()


def test_an_export_replaces_its_earlier_self_but_not_a_users_files(demo_run):
    out = export_hf().out
    assert files_in(out) == files_in(export_hf().out)
    (out / "README.md").write_text(card_of(out).replace("## Use", "A line of my own."), "utf-8")
    with pytest.raises(DetectureError, match=r"README\.md.* at the end of that file"):
        export_hf()
    with pytest.raises(DetectureError, match="other files"):
        export_hf(out=demo_run)
    assert "A line of my own." in card_of(out) and os.listdir("exports") == [out.name]


def test_one_photo_in_two_splits_is_an_error_or_leaves_the_training_split(tmp_path):
    corpus = tmp_path / "corpus"
    shapes = np.random.default_rng(0).permuted(np.tile([3, 5, 10, 17], (6, 3, 1)), axis=2).astype(np.uint8)
    masks = [np.kron(shape, np.ones((40, 40), np.uint8)) for shape in shapes]
    write_ade20k(corpus, masks[:3])
    write_ade20k(corpus, masks[3:], "train", first_seed=10)
    shutil.copy(corpus / "images/validation/ADE_val_00000001.jpg", corpus / "images/training/ADE_train_00000002.jpg")
    for split in ("train", "val"):
        mine("ade20k", root=corpus, split=split, threshold=1)

    for policy in ("error", "keep"):
        with pytest.raises(DetectureError, match=r"ADE_train_00000002 \(train\) is the same photo as ADE_val_00000001"):
            export_hf(duplicates=policy)
    assert export_hf(duplicates="drop").splits == {"train": 2, "val": 3}


def test_a_resized_and_mirrored_copy_in_another_split_is_found(data, tmp_path):
    corpus = write_ade20k(tmp_path / "corpus", [banded_mask()], "train")
    photo = Image.open(data / "ade20k/images/validation/ADE_val_00000007.jpg")
    copy = photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT).resize((80, 60)).point(lambda value: 0.8 * value)
    copy.save(corpus / "images/training/ADE_train_00000001.jpg", quality=40)
    runs = (
        mine("ade20k", root=corpus, split="train").run,
        mine("ade20k", root=data / "ade20k", recipe="paper", limit=30).run,
    )

    with pytest.raises(DetectureError, match="near-duplicate of ADE_val_00000007"):
        export_hf(*runs)
    assert export_hf(*runs, duplicates="keep").splits["train"] == 1


def test_a_lost_or_stray_file_is_named(demo_run):
    out = export_hf(val_share=0.5).out
    for stray in ("val-00001.parquet", "test-00000.parquet"):
        shutil.copy(out / "data/val-00000.parquet", out / "data" / stray)
        with pytest.raises(DetectureError, match=f"{stray} is no part"):
            list(Export(out).samples())
        (out / "data" / stray).unlink()
    (out / "data/val-00000.parquet").unlink()
    with pytest.raises(DetectureError, match=r"val-00000\.parquet is missing"):
        list(Export(out).samples())


def test_an_export_of_version_1_can_be_replaced(demo_run):
    out = shutil.copytree(ROOT / "tests/fixtures/v1/export", Path("out"))
    assert export_hf(out=out).splits == Export(out).info.splits != {"val": 1}


def test_the_card_counts_what_review_changed_and_min_score_keeps_what_it_accepted(demo_run):
    scores = sorted(sample.score for sample in Run(demo_run).samples(pictures=False))
    run = Run(mine("demo", threshold=scores[-1] - 0.001, out="strict", workers=1).run)
    best, near_miss = next(run.samples()), next(run.near_misses())
    joined = [1, 1, *range(3, len(near_miss.regions) + 1)]
    run.decisions.append([Decision(id=near_miss.id, digest=near_miss.digest, accepted=True, regions=joined)])
    annotate(run.path)

    report = export_hf(run.path, min_score=best.score)
    exported = {sample.id: sample for sample in Export(report.out).samples()}
    assert best.id in exported and len(exported[near_miss.id].regions) == len(joined) - 1
    assert "accepted in review: 1 sample" in report.notes[-1]
    assert "accepted under the threshold (1), samples with regions dropped or joined (1)" in card_of(report.out)

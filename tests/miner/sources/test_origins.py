import datasets
import pytest

from detecture.miner.sources.origins import likely_terms, terms_of_dataset


@pytest.mark.parametrize(
    "names, terms",
    [
        (["mine", "ADE_val_00000001"], "ade20k"),
        (["a/ADE_frame_00000007_jpg.rf.12", "000000000139"], "ade20k coco"),
        (["ADE_train_00000001_textured_degree0.3"], "textured-ade20k"),
        (["000000000139", "stray"], "coco"),
        (["COCO_val2014_000000000042"], "coco"),
        ([f"{number:012d}" for number in range(1, 50)], "own"),
        (["IMG_0001", "202401011200", "000032"], "own"),
    ],
)
def test_one_photo_with_a_corpuss_name_brings_its_terms(names, terms):
    assert likely_terms(names) == terms.split()


def test_a_datasets_name():
    names = {"zhoubolei/scene_parse_150": "ade20k", "a/COCO2017": "coco", "a/coconuts": None, None: None}
    assert {name: terms_of_dataset(name) for name in names} == names


@pytest.mark.parametrize("source", ["folder", "ade20k"])
def test_the_terms_hold_through_any_source_and_prove_nothing_public(put, listed, scene, table, source):
    for stem in ("ADE_val_00000001", "stray"):
        put(f"c/images/validation/{stem}.jpg")
        put(f"c/annotations/validation/{stem}.png", scene)
    corpus = listed(source, classes=table)
    assert (corpus.terms, corpus.public) == ("ade20k", False)


@pytest.mark.parametrize("column, terms", [("filename", "ade20k"), ("scene_category", "ade20k"), ("caption", "own")])
def test_a_datasets_columns_tell_where_its_photos_kept_no_names(put, listed, scene, table, column, terms):
    pictures = {"image": [put("a.jpg").read_bytes()], "mask": [put("a.png", scene).read_bytes()]}
    datasets.Dataset.from_dict(pictures | {column: ["ADE_val_00000001.jpg"]}).save_to_disk("c")
    assert listed("hf", classes=table).terms == terms

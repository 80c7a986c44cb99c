import pickle

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from detecture.miner.sources import list_source
from detecture.miner.stages.recipe import load_recipe
from detecture.schemas import DetectureError


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "hf")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


@pytest.fixture
def columns(put, scene):
    photo, mask = put("a.jpg").read_bytes(), put("a.png", scene).read_bytes()
    return {"image": [{"bytes": photo, "path": "a.jpg"}], "annotation": [{"bytes": mask, "path": "a.png"}]}


def test_a_saved_dataset_with_splits_and_its_own_labels(columns, put, mined, expected):
    dataset = datasets.Dataset.from_dict(columns, datasets.Features(dict.fromkeys(columns, datasets.Image())))
    datasets.DatasetDict(train=datasets.concatenate_datasets([dataset] * 2), validation=dataset).save_to_disk("c")
    put("c/id2label.json", '{"0": "unlabeled", "3": "sky", "5": "tree", "10": "grass", "13": "person"}')
    run = mined("hf", root="c")
    assert (run.rows, run.info.split, run.info.public) == ({"a": expected}, "val", False)
    assert mined("hf", root="c", split="train").rows == {"train_000000": expected, "train_000001": expected}

    items = list_source("hf", load_recipe(), root="c").items
    assert columns["image"][0]["bytes"] not in pickle.dumps(items)  # workers get paths, not pictures
    assert pickle.loads(pickle.dumps(items))[0].photo.read() == columns["image"][0]["bytes"]


def test_parquet_without_features_and_with_columns_to_choose(columns, tmp_path, mined, table, expected):
    (tmp_path / "c/data").mkdir(parents=True)
    mask = columns["annotation"][0]["bytes"]
    content = {"rgb": [*columns["image"], None], "fine": [mask] * 2, "coarse": [b"", None]}
    pq.write_table(pa.table(content), "c/data/train-00000-of-00001.parquet")
    with pytest.raises(DetectureError, match="Give --photo-column one of rgb, fine, coarse"):
        mined("hf", root="c", classes=table)
    with pytest.raises(DetectureError, match="Give --mask-column one of fine, coarse"):
        mined("hf", root="c", classes=table, photo_column="rgb")
    rows = mined("hf", root="c", classes=table, photo_column="rgb", mask_column="fine").rows
    assert rows["train_000000"] == expected
    assert rows["train_000001"]["detail"] == "rgb of row 1: the cell is empty"


def test_an_image_folder_with_metadata(put, scene, mined, table, expected):
    put("c/train/a.jpg")
    put("c/train/a_mask.png", scene)
    put("c/train/metadata.csv", "file_name,mask_file_name\na.jpg,a_mask.png\n")
    assert mined("hf", root="c", classes=table).rows == {"a": expected}


def test_a_dataset_from_the_hub_cannot_point_at_the_users_files(columns, tmp_path, mined, table, monkeypatch):
    columns["image"] = [{"bytes": None, "path": str(tmp_path / "a.jpg")}]
    dataset = datasets.Dataset.from_dict(columns, datasets.Features(dict.fromkeys(columns, datasets.Image())))
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: datasets.DatasetDict(train=dataset))
    with pytest.raises(DetectureError, match="its path is not a file of the dataset"):
        mined("hf", root="owner/name", classes=table)


def test_what_cannot_be_loaded_is_named(put, mined, table):
    with pytest.raises(DetectureError, match="neither a folder nor a Hub id"):
        mined("hf", root="absent", classes=table)
    with pytest.raises(DetectureError, match="cannot be loaded as a dataset"):
        mined("hf", root=put("cut.parquet", b"PAR1"), classes=table)

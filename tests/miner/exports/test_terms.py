import json
import unicodedata

import pytest
import yaml

from detecture.data_cards import TERMS
from detecture.data_cards.model_card import render_model_card
from detecture.data_cards.text import as_markdown_text
from detecture.miner import export, export_hf
from detecture.miner.exports import hub
from detecture.schemas import DetectureError
from tests.miner.exports.corpora import mine_own, variants_of
from tests.support import ROOT

CONTROLS = "\x1b\x07\x9b\u202e\u2066\u200f"


@pytest.fixture
def uploads(monkeypatch):
    uploads = []
    monkeypatch.setattr(hub, "require_allowed", lambda repo, public: None)
    monkeypatch.setattr(hub, "upload", lambda folder, repo, public: uploads.append(public))
    return uploads


def publish(*runs, **options):
    return export_hf(*runs, out="out", push="lab/textures", public=True, **options)


@pytest.mark.parametrize(
    ("stem", "title"),
    [("ADE_train_00000001", "ADE20K"), ("000000000139", "COCO"), ("aachen_000000_000019", "Cityscapes")],
)
def test_a_restricted_photo_among_ones_own_is_not_published_and_nor_are_its_variants(uploads, stem, title):
    run = mine_own("one", {f"{stem}.jpg": 0, "mine.jpg": 1})
    for exported in (run, variants_of(run)):
        with pytest.raises(DetectureError, match=f"terms of {title}"):
            publish(exported)
    if title == "Cityscapes":
        with pytest.raises(DetectureError, match="photos or labels"):
            publish(run, images=False)
    assert title in (export_hf(run, push="lab/textures").out / "README.md").read_text("utf-8")
    assert uploads == [False]


def test_every_corpus_in_a_folder_brings_its_terms(uploads):
    run = mine_own("one", {"ADE_train_00000001.jpg": 0, "aachen_000000_000019.jpg": 1})
    with pytest.raises(DetectureError, match="Cityscapes let nobody publish"):
        publish(run, images=False)


@pytest.mark.parametrize("stem", ["{:012d}", "camera_202401_{:06d}"])
def test_ones_own_numbered_photos_are_credited_to_nobody_else(uploads, stem):
    run = mine_own("one", {f"{stem.format(number)}.jpg": number for number in range(3)})
    assert publish(run).terms == export_hf(variants_of(run)).terms == [TERMS["own"].terms]


def test_ones_own_photos_may_be_published_and_blended_ones_once_their_terms_are_stated(uploads, tmp_path):
    run = mine_own("one", {"mine.jpg": 0})
    publish(run)
    with pytest.raises(DetectureError, match="blended texture photos"):
        publish(run, variants := variants_of(run))
    assert uploads == [True]
    with (tmp_path / "out/README.md").open("a") as card:
        card.write("I took the texture photos too.")
    publish(run, variants)
    assert uploads == [True, True]


def test_the_users_terms_and_licence_outlast_every_export_however_an_editor_saves_them():
    run = mine_own("one", {"mine.jpg": 0})
    report = export_hf(run)
    card, words = report.out / "README.md", "## Ours\n\nPhotos © Müller, **CC BY 4.0**.\n"
    assert f"at the end of {card}" in report.notes[-1]
    edited = card.read_text("utf-8").replace("license: unknown", "license: cc-by-4.0") + words
    card.write_text(edited, "utf-8-sig", newline="\r\n")
    for share in (None, 0.5):
        assert "Before you share" not in str(export_hf(run, val_share=share).notes)
        text = card.read_text("utf-8")
        assert text.endswith(f"-->\n\n{words}") and yaml.safe_load(text.split("---")[1])["license"] == "cc-by-4.0"


def test_no_control_character_reaches_a_card_or_the_terms():
    run = mine_own("one", {"a.jpg": 0}, [f"sa{CONTROLS}nd", "grass", "water"])
    for job, name in [(lambda: export_hf(run), "README.md"), (lambda: export(run, "masks"), "TERMS.txt")]:
        with (job().out / name).open("a", encoding="utf-8") as file:
            file.write(f"My{CONTROLS} terms.")
        text = (job().out / name).read_text("utf-8")
        assert text.endswith("My terms.\n") and {c for c in text if unicodedata.category(c)[0] == "C"} == {"\n"}
    assert as_markdown_text("http:\x1b//x") == r"http\://x"


def test_no_control_character_reaches_the_model_card():
    info = json.loads((ROOT / "tests/fixtures/v1/checkpoint/checkpoint.json").read_text())
    info["sources"] = [{"source": "folder", "split": f"v{CONTROLS}al", "augmented": 0, "annotator": "", "terms": "own"}]
    assert "| folder | val |" in render_model_card(info | {"imported": False}, 1, {})

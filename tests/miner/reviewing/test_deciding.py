"""Deciding on the page, in each browser, and applying what it saves."""

import csv
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from detecture.miner import apply_decisions, mine
from detecture.schemas import Annotation, Description, DetectureError, Run
from tests.browsers import until
from tests.miner.reviewing.files import MOSS, edit, sample, saved
from tests.support import BIN, banded_mask, photo_for, run_miner

MARKUP = '</script><!--<img src=x onerror="window.ran=1"><u>\'&amp;'


def save(page):
    page.press("s")
    file = Path("Downloads", page.text("#command").rpartition("/")[2])
    until(lambda: file.exists() and file.read_bytes().endswith(b"\n}\n"))
    page.press("Escape")
    return file


def type_in(page, **parts):
    """Into the open editor's first region."""
    for part, words in parts.items():
        page.fill(f"#editor [name={part}]", words)


def reword(page, **parts):
    page.press("e")
    type_in(page, **parts)
    page.press("Enter")


def has_nothing_to_save(page):
    return page.each("#save", "it.disabled") == [True]


def test_decisions_outlast_a_reload_and_reach_the_run(visit, run):
    page = visit(run)
    page.press("d", "j")
    reword(page, name="Texture of wet sand.")
    page.press("j", "e")
    page.fill("#editor [name=fate]", "Join to region 1", 1)
    page.fill("#editor [name=fate]", "Join to region 2", 2)  # which therefore stays after all
    page.click("#editor .primary")
    page.reload()
    assert page.count(".card.dropped") == 1 and page.text("#save") == "Save 3 decisions"

    apply_decisions(run, save(page))
    assert sample(run, 0).dropped and sample(run, 1).regions[0].name == "wet sand"
    assert [region.area for region in sample(run, 2).regions] == [1600, 3200]
    page.reload()
    assert page.count(".card.dropped") == 1 and has_nothing_to_save(page)

    page.press("e")
    page.fill("#editor [name=fate]", "Keep this region", 2)
    page.click("#editor .primary")
    page.press("k", "e")
    page.click("#editor button", "Take back the edit")
    page.click("#editor .primary")
    report = apply_decisions(run, save(page))
    assert (report.reverted, report.regrouped) == (1, 1)
    assert sample(run, 1).regions[0].annotator == "measured" and len(sample(run, 2).regions) == 3


def test_a_near_miss_is_accepted_and_edited(visit, demo_run):
    near = next(Run(demo_run).near_misses(pictures=False))
    page = visit(demo_run, id_=near.id)
    before = int(page.text("#count"))
    page.press("a")
    reword(page, **MOSS)
    assert int(page.text("#count")) == before + 1
    assert apply_decisions(demo_run, save(page)).accepted == 1
    [taken] = [one for one in Run(demo_run).samples() if one.id == near.id]
    assert taken.described and taken.regions[0].name == "moss"

    page.reload()
    assert page.each("[data-tab=accepted]", "it.ariaPressed") == ["true"] and page.text("#detail h2") == near.id
    page.press("a")
    assert apply_decisions(demo_run, save(page)).unaccepted == 1
    assert near.id not in {one.id for one in Run(demo_run).samples()}


def test_an_old_tab_can_take_back_and_change_what_it_saved(visit, run):
    old = visit(run)
    old.press("d", "d")
    assert has_nothing_to_save(old)  # it could overrule another reviewer's drop
    old.press("d")
    reword(old, name="moss")
    apply_decisions(run, first := save(old))
    new = visit(run)
    new.press("j", "d")
    until(lambda: old.count(".card.dropped") == 2)

    old.press("d")
    reword(old, name="fern")
    report = apply_decisions(run, save(old))
    assert (report.restored, report.dropped, sample(run).regions[0].name) == (1, 1, "fern")
    with pytest.raises(DetectureError, match="decided again"):
        apply_decisions(run, first)

    new.reload()
    new.press("k")
    reword(new, name="reed")  # on top of what the old tab's page does not have
    until(lambda: old.text("#detail .description b") == "reed")
    reword(old, position="somewhere")
    assert not old.shows("#conflict-notice") and not apply_decisions(run, save(old)).merged
    assert (sample(run).regions[0].name, sample(run).regions[0].position) == ("reed", "somewhere")


def test_two_reviewers_of_one_region_are_merged_by_field(visit, run):
    pages = visit(run), visit(Path(shutil.copytree(run, "colleague/run")))
    reword(pages[0], name="moss")
    reword(pages[1], appearance="soft")
    first, second = map(save, pages)
    apply_decisions(run, second)
    assert len(apply_decisions(run, first).merged) == 1
    assert (sample(run).regions[0].name, sample(run).regions[0].appearance) == ("moss", "soft")


@pytest.mark.parametrize(("choice", "name"), [("Keep yours", "fern"), ("Use that", "moss")])
def test_an_unsaved_edit_outlasts_a_colleagues_and_both_texts_are_shown(visit, run, choice, name):
    page = visit(run)
    reword(page, name="fern")
    page.press("j")
    reword(page, name="reed")
    theirs = [edit(run, 0, name="moss"), edit(run, 1, appearance="soft")]
    apply_decisions(run, saved(run, *(one | {"at": "2100-01-01T00:00:00Z"} for one in theirs)))
    page.reload()
    assert page.text("#detail .description").startswith("Texture of reed, soft, ")

    page.press("k")
    reword(page, position="somewhere")  # which settles nothing
    with pytest.raises(DetectureError, match=r"(?s)ADE_val_00000001, region 1.*Texture of moss.*Texture of fern"):
        apply_decisions(run, save(page))
    page.click("#show-conflicts")
    assert page.text(".conflict h3") == "ADE_val_00000001, region 1"
    assert [text.split(",")[0] for text in page.texts(".conflict p")] == ["Texture of moss", "Texture of fern"]
    page.click(".conflict button", choice)
    assert not page.shows("#conflicts, #conflict-notice")
    apply_decisions(run, save(page))
    assert [sample(run, number).regions[0].name for number in (0, 1)] == [name, "reed"]


def test_an_open_editor_keeps_what_another_tab_did(visit, run):
    one, other = visit(run), visit(run)

    def meanwhile(**parts):
        one.press("e")
        reword(other, **parts)
        until(lambda: one.text("#detail .description") == other.text("#detail .description"))

    meanwhile(name="moss")
    type_in(one, appearance="soft")
    one.press("Enter")
    until(lambda: other.text("#detail .description").startswith("Texture of moss, soft, "))

    meanwhile(name="fern")
    type_in(one, name="reed")
    one.press("Enter")
    assert [text.split(",")[0] for text in one.texts("#editor .conflict p")] == ["Texture of fern", "Texture of reed"]
    assert one.text("#detail .description b") == "fern"
    one.click("#editor .conflict button", "Keep yours")
    one.click("#editor .primary")
    apply_decisions(run, save(one))
    assert sample(run).regions[0].description.startswith("Texture of reed, soft, ")


def test_a_copy_of_a_run_has_its_own_decisions(visit, run):
    original = visit(run)
    original.press("d")
    copy = visit(Path(shutil.copytree(run, "copy/ade20k-val")))
    assert has_nothing_to_save(copy) and not copy.count(".card.dropped")
    copy.press("j", "d")
    original.reload()
    assert original.texts(".card.dropped .id") == [sample(run, 0).id]


def test_unsaved_decisions_of_a_version_1_page_are_offered(visit, run):
    page, one = visit(run), sample(run)
    left = {"id": one.id, "digest": one.digest, "label": 1, "value": list(MOSS.values()), "at": 1}
    page.js(
        "(key, left) => localStorage.setItem(key, JSON.stringify(left))", f"detecture:0f:{one.digest}:1:{one.id}", left
    )
    page.reload()
    page.click("#take-strays")
    assert apply_decisions(run, save(page)).edited == 1 and sample(run).regions[0].name == "moss"
    page.reload()
    assert not page.shows("#stray-notice")


def test_the_pages_commands_run_and_decisions_outlast_the_threshold(visit, corpus, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    run = mine("ade20k", root=corpus, split="val", limit=2, out="it's a run", workers=1).run

    def run_as_printed(selector):
        program, *words = shlex.split(page.text(selector))
        assert program == "detecture-miner" and run_miner(*words).exit_code == 0

    def move_threshold(to):
        page.fill("#threshold", to)
        run_as_printed("#threshold-command")
        run_miner("review", run)
        page.reload()

    page = visit(run)
    page.press("d", "j")
    reword(page, name="moss")
    move_threshold("100")
    assert page.text("#count") == "0" and page.text("#save") == "Save 2 decisions"
    save(page)
    run_as_printed("#command")
    move_threshold("65")
    assert sample(run, 0).dropped and sample(run, 1).regions[0].name == "moss" and has_nothing_to_save(page)


def test_a_program_that_is_not_on_the_path_is_named_by_its_place(visit, run, monkeypatch):
    Path(".venv").symlink_to(BIN.parent)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", [".venv/bin/detecture-miner"])
        patch.setenv("PATH", os.defpath)
        page = visit(run)
    assert os.getcwd() not in (run / "review" / "index.html").read_text()
    page.press("d")
    save(page)
    environment = os.environ | {"PATH": os.defpath, "HOME": os.getcwd()}
    subprocess.run(page.text("#command"), shell=True, cwd="Downloads", env=environment, check=True)
    assert sample(run).dropped


def test_a_program_that_lies_elsewhere_is_not_given_away(visit, run, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["/scratch/secret/env/bin/detecture-miner"])
    monkeypatch.setattr("shutil.which", lambda name: None)
    visit(run)
    assert "secret" not in (run / "review" / "index.html").read_text()


def test_the_editor_says_what_is_wrong(visit, run):
    page, twin = visit(run), sample(run).regions[1]
    page.press("e")
    for (name, appearance, position), problem in [
        (("moss", "...", "left"), "no appearance"),
        (("very " * 40, "soft", "left"), "over 30 words"),
        (("moss", "like region 2", "left"), "region's number"),
        (("mo\u200bss", "soft", "left"), "U+200B"),
        ((twin.name.upper(), twin.appearance, twin.position), "same description"),
    ]:
        type_in(page, name=name, appearance=appearance, position=position)
        page.press("Enter")
        assert problem in page.text("#editor-problem")
    for index in range(3):
        page.fill("#editor [name=fate]", "Drop this region", index)
    page.click("#editor .primary")
    assert "No region is left" in page.text("#editor-problem")
    page.press("Escape")
    assert has_nothing_to_save(page)


def test_without_storage_the_page_warns_and_still_saves(visit, run):
    page = visit(run)
    page.js("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.press("d", "j", "d")
    assert page.shows("#storage-warning") and apply_decisions(run, save(page)).dropped == 2


def test_markup_stays_text(visit, tmp_path):
    name = MARKUP.replace("/", "")
    for folder, pixels in (("images", photo_for(banded_mask())), ("masks", banded_mask((1, 2, 3)))):
        Path("own", folder).mkdir(parents=True)
        for stem in (name, "__proto__"):
            Image.fromarray(pixels).save(f"own/{folder}/{stem}.png")
    with open("classes.csv", "w") as file:
        csv.writer(file).writerows([("id", "name", "kind"), *((id_, f"{MARKUP}{id_}", "texture") for id_ in (1, 2, 3))])
    run = mine("folder", root="own", classes="classes.csv", annotator="none", out="<u>it's", workers=1).run
    one = sample(run)
    texts = [Description(name=MARKUP, appearance=MARKUP, position=str(label)) for label in (1, 2, 3)]
    marked = {"annotator": MARKUP, "descriptions": texts, "tags": [MARKUP], "problem": MARKUP}
    Run(run).annotations.append([Annotation(id=one.id, digest=one.digest, **marked)])
    Run(run).update(split=MARKUP)

    page = visit(run)
    assert page.text("h1") == run.name and page.text("#detail h2") == name
    assert page.text("#detail .description") == texts[0].text
    page.fill("#filter-class", one.regions[0].class_name)
    reword(page, name=f"new {MARKUP}")
    apply_decisions(run, saved(run, edit(run, name=f"old {MARKUP}")))
    page.reload()
    page.click("#show-conflicts")
    assert page.count(".conflict") and not page.count("u, img[src=x]") and page.js("() => window.ran") is None
    page.click(".conflict button", "Keep yours")
    page.press("j", "d")
    apply_decisions(run, save(page))
    assert sample(run).regions[0].name == f"new {MARKUP}".rstrip(";") and sample(run, 1).dropped

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from detecture.miner import apply_decisions, augment, explain, mine, review
from detecture.miner.imaging.drawing import region_colour
from detecture.miner.reviewing import content
from detecture.schemas import Annotation, Check, Description, DetectureError, Run, tables
from detecture.schemas.parquet import parquet_files, read_rows, write_rows
from detecture.schemas.scores import SCORES_SCHEMA
from tests.support import banded_mask, photo_for, write_ade20k

MARKUP = '</script><!--<img src=x onerror="window.ran=1"><u>\'&amp;'
PATIENCE = 20_000  # milliseconds, for a busy machine


@pytest.fixture
def visit(browser):
    """Opens a run's page. No script may fail, and no request may leave the page's folder."""
    context, errors, requests, folders = browser.new_context(offline=True), [], [], []
    expect.set_options(timeout=PATIENCE)
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("console", lambda message: errors.append(message.text))
    context.on("request", lambda request: requests.append(request.url))

    def visit(run, width=1280):
        address = review(run).page.resolve()
        folders.append(address.parent.as_uri())
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(address.as_uri())
        return page

    yield visit
    context.close()
    assert not errors and all(url.startswith(tuple(folders)) for url in requests)


@pytest.fixture
def run(corpus):
    return mine("ade20k", root=corpus, split="val", limit=4, workers=1).run


def listed(page):
    return page.locator(".card .id").all_text_contents()


def chosen(page, run):
    return next(one for one in Run(run).all_samples(pictures=False) if one.id == page.text_content("#detail h2"))


def save(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    page.keyboard.press("Escape")
    return download.value.path()


def rename_first_region(page, name):
    page.keyboard.press("e")
    page.locator("#editor [name=name]").first.fill(name)
    page.keyboard.press("Enter")


def test_a_sample_shows_its_descriptions_in_the_colours_of_its_outlines(visit, run):
    page = visit(run)
    regions = chosen(page, run).regions
    assert page.locator("#detail .description").all_text_contents() == [region.description for region in regions]
    shot = np.asarray(Image.open(io.BytesIO(page.locator("#detail .photo > div").screenshot())).convert("RGB"))
    for region, band in zip(regions, np.array_split(shot, 3), strict=True):  # equal bands, labelled from the top
        colour = region_colour(region.label)
        expect(page.locator("#detail .number").nth(region.label - 1)).to_have_css("background-color", f"rgb{colour}")
        assert (band == colour).all(axis=2).sum() > shot.shape[1]


def test_terms_near_misses_and_the_slider_agree_with_the_miner(visit, demo_run, monkeypatch):
    monkeypatch.setattr(content, "TERMS_IN_A_FILE", 7)
    page = visit(demo_run)
    page.click("[data-tab=near]")
    assert set(listed(page)) == {one.id for one in Run(demo_run).near_misses()} != set()
    explained = explain(demo_run, listed(page)[0])
    expect(page.locator("#detail .verdict")).to_have_text(explained.verdict)
    points = page.locator("#detail details").first.locator(".points").all_text_contents()
    assert [float(one.replace("−", "-")) for one in points] == [round(t.points, 2) for t in explained.terms["score"]]
    assert page.locator("#detail .drop").count() == 0

    page.click("[data-tab=accepted]")
    for threshold in (0, 85):
        other = Run(mine("demo", threshold=threshold, score_only=True, out=f"at-{threshold}", workers=1).run)
        page.fill("#threshold", str(threshold))
        assert set(listed(page)) == {row["id"] for row in other.scores().to_pylist() if row["accepted"]}
        assert int(page.text_content("#count")) == other.info.counts.accepted != Run(demo_run).info.counts.accepted


def test_search_and_filters(visit, run):
    opened = Run(run)
    a, b, c, d = opened.samples(pictures=False)
    texts = [Description(name=name, appearance="Rippled", position="all over") for name in ("dune", "reed", "foam")]
    opened.annotations.append(
        [
            Annotation(id=a.id, digest=a.digest, annotator="other", descriptions=texts, tags=["collage"]),
            Annotation(id=b.id, digest=b.digest, annotator="other", problem="it timed out"),
        ]
    )
    opened.checks.append(
        [
            Check(id=c.id, digest=c.digest, distinctness=[0.1, 0.8, 0.9], mixture=[0, 0, 0.2]),
            Check(id=d.id, digest=d.digest, distinctness=[0.7] * 3, mixture=[0, 0.9, 0], tags=["mixed_region"]),
        ]
    )
    page = visit(run)
    page.keyboard.press("d")
    for name, choice, wanted in [
        ("tag", "With collage", [a]),
        ("tag", "Without mixed region", [a, b, c]),
        ("state", "Pending", [b]),
        ("state", "Dropped", [a]),
        ("state", "Edited", []),
        ("annotator", "measured", [c, d]),
        ("class", "sky", [a, b, c, d]),
    ]:
        page.select_option(f"#filter-{name}", choice)
        assert listed(page) == [one.id for one in wanted], choice
        page.select_option(f"#filter-{name}", index=0)
    for control, value, off, wanted in [
        ("#search", "rippled REED", "", a),
        ("#search", b.id[-4:], "", b),
        ("#filter-distinctness", "0.5", "0.9", c),
        ("#filter-mixture", "0.5", "0", d),
    ]:
        page.fill(control, value)
        assert listed(page) == [wanted.id], control
        page.fill(control, off)
    page.select_option("#order", "Most mixed first")
    assert listed(page)[:2] == [d.id, c.id]


def test_keys_cross_pages_and_leave_typing_alone(visit, tmp_path):
    root = write_ade20k(tmp_path / "many", [banded_mask()] * 62)
    page = visit(mine("ade20k", root=root, split="val", annotator="none", workers=1).run)
    page.click("#next")
    assert len(listed(page)) == 2
    for key, number in [("k", 60), ("ArrowRight", 61), ("ArrowDown", 62), ("j", 62)]:
        page.keyboard.press(key)
        assert page.text_content("#detail h2") == f"ADE_val_{number:08d}"
    page.reload()
    assert page.text_content("#detail h2") == "ADE_val_00000062"
    page.keyboard.type("/ade")
    assert page.input_value("#search") == "ade" and page.is_disabled("#save") and page.is_hidden("#editor")


def test_decisions_outlast_a_reload_and_reach_the_run(visit, run):
    page = visit(run)
    page.keyboard.type("dj")
    rename_first_region(page, "Texture of wet sand.")
    page.reload()
    assert page.locator(".card.dropped").count() == 1 and page.text_content("#save") == "Save 2 decisions"

    apply_decisions(run, save(page))
    first, second, *_ = Run(run).all_samples(pictures=False)
    assert first.dropped and second.regions[0].name == "wet sand"
    page.reload()
    assert page.locator(".card.dropped").count() == 1 and page.is_disabled("#save")

    page.keyboard.press("e")
    page.get_by_text("Take back the edit").click()
    page.get_by_text("Keep edits").click()
    assert apply_decisions(run, save(page)).reverted == 1 and chosen(page, run).regions[0].annotator == "measured"


def test_an_old_tab_can_take_back_what_it_saved(visit, run):
    old = visit(run)
    old.keyboard.type("dd")
    assert old.is_disabled("#save")  # nothing to say: it could overrule another reviewer's drop
    old.keyboard.press("d")
    apply_decisions(run, first := save(old))
    new = visit(run)
    new.keyboard.type("jd")
    expect(old.locator(".card.dropped")).to_have_count(2)

    old.keyboard.press("d")
    report = apply_decisions(run, save(old))
    assert (report.restored, report.dropped) == (1, 1)
    with pytest.raises(DetectureError, match="decided again"):
        apply_decisions(run, first)


def test_the_editor_refuses_what_applying_would(visit, run):
    page = visit(run)
    twin = chosen(page, run).regions[1]
    page.keyboard.press("e")
    for parts, problem in [
        (("moss", "...", "left"), "no appearance"),
        (("very " * 40, "soft", "left"), "over 30 words"),
        (("moss", "like region 2", "left"), "region's number"),
        (("mo\u200bss", "soft", "left"), "invisible"),
        ((twin.name.upper(), twin.appearance, twin.position), "same description"),
    ]:
        for field, part in zip(page.locator("#editor input").all(), parts, strict=False):
            field.fill(part)
        page.keyboard.press("Enter")
        assert problem in page.text_content("#editor-problem")
    page.keyboard.press("Escape")
    assert page.is_disabled("#save")


def test_without_storage_the_page_warns_and_still_saves(visit, run):
    page = visit(run)
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    page.keyboard.press("d")
    assert page.is_visible("#storage-warning") and apply_decisions(run, save(page)).dropped == 1


def test_markup_stays_text(visit, run):
    for table, schema in (("samples", tables.SAMPLES), ("scores", SCORES_SCHEMA)):
        [path] = parquet_files(run / table)
        rows = list(read_rows(path))
        rows[0] |= {"id": f"../{MARKUP}", "digest": "../../outside"}
        rows[1]["id"] = "__proto__"
        for region in rows[0].get("regions", []):
            region["class_name"] = MARKUP
        write_rows(path, rows, schema)
    texts = [Description(name=MARKUP, appearance=MARKUP, position=str(label)) for label in (1, 2, 3)]
    marked = {"annotator": MARKUP, "descriptions": texts, "tags": [MARKUP], "problem": MARKUP}
    Run(run).annotations.append([Annotation(id=f"../{MARKUP}", digest="../../outside", **marked)])
    Run(run).update(split=MARKUP)
    run = run.rename(run.with_name("<u>it's"))

    page = visit(run)
    assert page.text_content("h1") == run.name and page.text_content("#detail h2") == f"../{MARKUP}"
    assert page.locator("#detail .description").first.text_content() == texts[0].text
    page.select_option("#filter-class", MARKUP)
    page.click(".card")
    rename_first_region(page, f"new {MARKUP}")
    apply_decisions(run, save(page))
    assert page.locator("u, img[src=x]").count() == 0 and page.evaluate("window.ran") is None
    page.reload()
    assert page.locator("#detail .description b").first.text_content() == f"new {MARKUP}".rstrip(";")
    assert {path.parent for path in Path().rglob("*.svg")} == {run / "review" / "files"}


def test_a_score_only_run_lists_scores_without_photos(visit, corpus):
    page = visit(mine("ade20k", root=corpus, split="val", score_only=True, workers=1).run)
    expect(page.locator("#detail .verdict")).to_contain_text("Accepted")
    page.keyboard.type("de")
    assert len(listed(page)) == 8 and page.locator("img, .dropped, dialog[open]").count() == 0


def test_a_run_with_nothing_accepted_opens_on_the_reasons(visit, corpus):
    (corpus / "annotations" / "validation" / "ADE_val_00000002.png").write_text("broken")
    page = visit(mine("ade20k", root=corpus, split="val", limit=2, threshold=100, workers=1).run)
    assert page.text_content("#count") == "0" and listed(page) == ["ADE_val_00000001", "ADE_val_00000002"]
    page.keyboard.press("j")
    expect(page.locator("#detail .verdict")).to_contain_text("ADE_val_00000002.png")


def test_an_augmented_model_labelled_run_says_so_and_fits_a_phone(visit, run):
    Path("textures").mkdir()
    for seed in range(3):
        Image.fromarray(photo_for(banded_mask(), seed)).save(f"textures/{seed}.png")
    Run(run).update(labelled_by="model")
    page = visit(augment(run, "textures", strengths=[0.5], workers=1).run, width=360)
    assert "augmented:" in page.text_content("#top") and "model-labelled" in page.text_content("#top")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360 and page.is_hidden("#detail")
    page.click(".card")
    expect(page.get_by_text("A variant of ADE_val_00000001")).to_be_visible()
    page.click("#detail .drop")
    page.get_by_role("button", name="Back").click()
    assert page.is_hidden("#detail") and page.locator(".card.dropped").count() == 1

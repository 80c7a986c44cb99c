"""Looking through a run on its page, in each browser."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from detecture.miner import apply_decisions, augment, explain, mine
from detecture.miner.imaging.drawing import region_colour
from detecture.miner.reviewing import content
from detecture.schemas import Annotation, Check, Description, Run
from tests.browsers import until
from tests.miner.reviewing.files import drop, saved
from tests.support import banded_mask, photo_for, write_ade20k

DRAWN = "() => [...document.querySelectorAll('#detail img')].filter((image) => image.naturalWidth).length === 2"


def listed(page):
    return page.texts(".card .id")


def named(page):
    """The chosen image, which the address must name too."""
    assert page.js("() => decodeURIComponent(location.hash.slice(1))") == page.text("#detail h2")
    return page.text("#detail h2")


def describe(run, number, names, appearance="Rippled", **more):
    one = list(Run(run).samples(pictures=False))[number]
    texts = [Description(name=name, appearance=appearance, position="all over") for name in names]
    Run(run).annotations.append(
        [Annotation(id=one.id, digest=one.digest, annotator="other", descriptions=texts, **more)]
    )


def lines_in_the_photo(page):
    """The label of each level line of the outlines, from the top."""
    until(lambda: page.js(DRAWN))
    [box], shot = page.boxes("#detail .photo > div"), np.asarray(Image.open(io.BytesIO(page.shot())).convert("RGB"))
    column = shot[int(box["top"]) : int(box["bottom"]) + 1, int(box["x"] + box["width"] / 4)]
    labels = np.array([(column == region_colour(label)).all(axis=1) * label for label in (1, 2, 3)]).sum(axis=0)
    return [int(label) for above, label in zip([0, *labels], labels, strict=False) if label and label != above]


def test_outlines_have_the_colours_of_the_descriptions_and_follow_drops_and_joins(visit, run):
    page = visit(run)
    regions = next(Run(run).samples(pictures=False)).regions
    assert page.texts("#detail .description") == [region.description for region in regions]
    colours = page.each("#detail .regions .number", "getComputedStyle(it).backgroundColor")
    assert colours == [f"rgb{region_colour(label)}" for label in (1, 2, 3)]
    assert lines_in_the_photo(page) == [1, 1, 2, 2, 3, 3]

    page.press("e")
    page.fill("#editor [name=fate]", "Join to region 2", 0)
    page.fill("#editor [name=fate]", "Drop this region", 2)
    page.click("#editor .primary")
    assert lines_in_the_photo(page) == [2, 2] and page.texts("#detail .outlines .number") == ["2", "2"]


def test_terms_near_misses_and_the_slider_agree_with_the_miner(visit, demo_run, monkeypatch):
    monkeypatch.setattr(content, "TERMS_IN_A_FILE", 7)
    page = visit(demo_run)
    page.click("[data-tab=near]")
    assert set(listed(page)) == {one.id for one in Run(demo_run).near_misses()} != set()
    explained = explain(demo_run, listed(page)[0])
    assert page.text("#detail .verdict") == explained.verdict
    points = page.texts("#detail details:first-of-type .points")
    assert [float(one.replace("−", "-")) for one in points] == [round(t.points, 2) for t in explained.terms["score"]]
    assert not page.count("#detail .drop")

    page.click("[data-tab=accepted]")
    for threshold in (0, 85):
        other = Run(mine("demo", threshold=threshold, score_only=True, out=f"at-{threshold}", workers=1).run)
        page.fill("#threshold", str(threshold))
        assert set(listed(page)) == {row["id"] for row in other.scores().to_pylist() if row["accepted"]}
        assert int(page.text("#count")) == other.info.counts.accepted != Run(demo_run).info.counts.accepted


def test_search_and_filters(visit, run):
    opened = Run(run)
    a, b, c, d = opened.samples(pictures=False)
    describe(run, 0, ["dune", "scattered reed", "reddish foam"], tags=["collage"])
    describe(run, 1, [], problem="it timed out")
    describe(run, 2, ["brick-red dust", "c++ (x)", "苔の壁"])
    describe(run, 3, ["one", "two", "three"])
    opened.checks.append(
        [
            Check(id=c.id, digest=c.digest, distinctness=[0.1, 0.8, 0.9], mixture=[0, 0, 0.2]),
            Check(id=d.id, digest=d.digest, distinctness=[0.7] * 3, mixture=[0, 0.9, 0], tags=["mixed_region"]),
        ]
    )
    page = visit(run)
    page.press("d")
    for name, choice, wanted in [
        ("tag", "With collage", [a]),
        ("tag", "Without mixed region", [a, b, c]),
        ("state", "Pending", [b]),
        ("state", "Dropped", [a]),
        ("state", "Edited", []),
        ("annotator", "other", [a, c, d]),
        ("class", "sky", [a, b, c, d]),
    ]:
        page.fill(f"#filter-{name}", choice)
        assert listed(page) == [one.id for one in wanted], choice
        page.fill(f"#filter-{name}", f"Any {name}")
    for control, value, off, wanted in [
        ("#search", "rippled REED", "", a),
        ("#search", "red", "", c),
        ("#search", "c++ (x)", "", c),
        ("#search", "苔", "", c),
        ("#search", b.id[-4:], "", b),
        ("#filter-distinctness", "0.5", "0.9", c),
        ("#filter-mixture", "0.5", "0", d),
    ]:
        page.fill(control, value)
        assert listed(page) == [wanted.id] == [named(page)], value
        page.fill(control, off)
    page.fill("#order", "Most mixed first")
    assert listed(page)[:2] == [d.id, c.id]


def is_in_view(page, selector, below="#bar"):
    top, height = page.boxes(below)[0]["bottom"] if below else 0, page.js("() => innerHeight")
    return all(top - 1 <= box["top"] < box["bottom"] <= height + 1 for box in page.boxes(selector))


def test_keys_cross_pages_and_the_chosen_card_stays_in_view(visit, tmp_path):
    root = write_ade20k(tmp_path / "many", [banded_mask()] * 62)
    page = visit(mine("ade20k", root=root, split="val", annotator="none", workers=1).run)

    def check(number):
        assert named(page) == f"ADE_val_{number:08d}"
        until(lambda: is_in_view(page, ".card[aria-current=true]"))

    page.click("#next")
    assert len(listed(page)) == 2
    for key, number in [("k", 60), ("ArrowRight", 61), ("ArrowDown", 62), ("j", 62), ("k", 61), ("k", 60)]:
        page.press(key)
        check(number)
    page.reload()
    check(60)
    page.resize(900, 650)
    check(60)
    page.press("/", "a", "d", "e")
    assert page.each("#search", "it.value") == ["ade"] and page.each("#save", "it.disabled") == [True]
    check(60)
    page.press("Enter", "k")
    check(59)
    page.fill("#filter-class", "sky")  # the menu has the focus
    check(1)
    page.press("j", "ArrowRight", "d")
    check(3)
    assert page.texts(".card.dropped .id") == [named(page)] and page.each("#filter-class", "it.value") == ["sky"]


def test_a_pasted_address_shows_its_image_past_any_filter_and_in_any_window(visit, run):
    first, second, third, _ = (one.id for one in Run(run).samples(pictures=False))
    page = visit(run)
    page.fill("#search", first)
    page.fill("#filter-state", "Edited")
    assert page.js("() => location.hash") == "" and not listed(page)
    page.go(f"{page.address}#{third}")
    until(lambda: listed(page))
    page.press("d")
    assert page.texts(".card.dropped .id") == [third] == [named(page)]

    page.go(f"{page.address}#lost")
    until(lambda: "no image lost" in page.text("#empty"))
    page.press("d")
    assert page.text("#save") == "Save 1 decision"

    phone = visit(run, (400, 700), second)
    assert phone.shows("#detail") and named(phone) == second


def test_five_long_descriptions_fit_a_small_laptop_and_the_photo_can_be_enlarged(visit, tmp_path):
    root = write_ade20k(tmp_path / "five", [banded_mask((3, 5, 10, 14, 22))] * 2)
    run = mine("ade20k", root=root, split="val", threshold=0, annotator="none", workers=1).run
    describe(run, 0, [f"wall {name}" for name in "abcde"], " ".join(["mossy"] * 24), tags=["collage"])
    page = visit(run, (1366, 650))
    assert page.count("#detail .description") == 5 and is_in_view(page, "#detail .photo, #detail li", below=None)

    page.click("#detail .photo")
    assert page.boxes("#detail .photo > div")[0]["height"] > 600 and is_in_view(page, "#detail li", below=None)
    page.press("j")
    assert named(page) == "ADE_val_00000002" and page.boxes("#detail .photo > div")[0]["height"] > 600
    page.press("Escape")
    assert page.boxes("#detail .photo > div")[0]["height"] < 400


def test_a_score_only_run_lists_scores_without_photos(visit, corpus):
    page = visit(mine("ade20k", root=corpus, split="val", score_only=True, workers=1).run)
    assert "Accepted" in page.text("#detail .verdict")
    page.press("d", "e", "a")
    assert len(listed(page)) == 8 and not page.count("img, .dropped, dialog[open]")


def test_a_run_with_nothing_accepted_opens_on_the_reasons(visit, corpus):
    (corpus / "annotations" / "validation" / "ADE_val_00000002.png").write_text("broken")
    page = visit(mine("ade20k", root=corpus, split="val", limit=2, threshold=100, workers=1).run)
    assert page.text("#count") == "0" and listed(page) == ["ADE_val_00000001", "ADE_val_00000002"]
    page.press("j")
    assert "ADE_val_00000002.png" in page.text("#detail .verdict")


def test_an_augmented_model_labelled_run_says_so_and_fits_a_phone(visit, run):
    Path("textures").mkdir()
    for seed in range(3):
        Image.fromarray(photo_for(banded_mask(), seed)).save(f"textures/{seed}.png")
    Run(run).update(labelled_by="model")
    variants = augment(run, "textures", strengths=[0.5], workers=1).run
    apply_decisions(run, saved(run, drop(run, 3)))
    page = visit(variants, (360, 720))
    assert page.texts(".card.dropped .id") == ["ADE_val_00000004_blend50"]
    assert "augmented:" in page.text("#top") and "model-labelled" in page.text("#top")
    assert page.js("() => document.documentElement.scrollWidth") <= 360 and not page.shows("#detail")
    page.click(".card")
    assert page.shows("#detail") and "A variant of ADE_val_00000001" in page.text("#detail")
    page.click("#detail .drop")
    page.click("#detail button", "Back")
    assert not page.shows("#detail") and page.count(".card.dropped") == 2

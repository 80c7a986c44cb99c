"""Seconds to write the review page of a large run, and until it is usable in headless Chromium."""

import argparse
import shutil
import statistics
import sys
import time
from itertools import chain, cycle, islice
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from detecture.miner import mine
from detecture.miner.annotators.base import Samples, Save
from detecture.schemas import Run

from .measure import DATA, MINER, report, run_benchmark, scratch, timed

USABLE_SECONDS, VISITS = 2, 3
# The cards, the chosen photo under its outlines, and the terms of its score.
USABLE = """() => document.querySelector(".card") && document.querySelector("#detail table")
    && document.querySelector("#detail .outlines img") && document.querySelector(".card .outlines img")
    && [...document.querySelectorAll("#detail img, .card:first-child img")].every((image) => image.naturalWidth)"""
NEXT_FRAME = "() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=14_000, help="as many rejected images come with them")
    arguments = parser.parse_args()
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium or not DATA.is_dir():
        sys.exit(f"This needs Chromium on PATH, and the real data in {DATA}.")
    with scratch() as folder:
        run = large_run(folder, arguments.samples)
        for name in ("writing the page", "writing it again"):
            cost = timed(MINER, "review", run, "--no-open")
            report(f"{arguments.samples:,} samples: {name} ({cost.megabytes:.0f} MB)", cost.seconds, "s")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])
            visits = [visit(browser, run / "review" / "index.html", arguments.samples) for _ in range(VISITS)]
    usable, search, slider = zip(*visits, strict=True)
    report(f"until it is usable, the slowest of {VISITS} visits", max(usable), "s", most=USABLE_SECONDS)
    report("a search", statistics.median(search), "s")
    report("a move of the threshold", statistics.median(slider), "s")


class Repeating:
    """Gives each copy of a sample the descriptions of the original."""

    name = "repeating"

    def __init__(self, run: Run) -> None:
        self.by_digest = {annotation.digest: annotation for annotation in run.annotations.read().values()}

    def annotate(self, samples: Samples, save: Save) -> None:
        for sample in samples:
            save(self.by_digest[sample.digest].replace(id=sample.id))


def large_run(folder: Path, count: int) -> Path:
    """`count` samples and as many rejected images, mined from links to ADE20K. Each copy's pictures are drawn."""
    small = Run(mine("ade20k", root=DATA / "ade20k", limit=500, annotator="measured", out=folder / "small").run)
    rows = small.scores(["id", "accepted"]).to_pylist()
    accepted, rejected = ([row["id"] for row in rows if row["accepted"] == kept] for kept in (True, False))
    ids = list(chain.from_iterable(islice(zip(cycle(accepted), cycle(rejected)), count)))
    for part, suffix in (("images", "jpg"), ("annotations", "png")):
        originals = {path.stem: path for path in (DATA / "ade20k").resolve().rglob(f"ADE_val_*.{suffix}")}
        (links := folder / "corpus" / part / "validation").mkdir(parents=True)
        for number, id_ in enumerate(ids, 1):
            (links / f"ADE_val_{number:08d}.{suffix}").symlink_to(originals[id_])
    return mine("ade20k", root=folder / "corpus", annotator=Repeating(small), out=folder / "large").run


def visit(browser: Browser, address: Path, samples: int) -> list[float]:
    """Seconds to open the page with an empty cache, to search, and to move the threshold."""
    with browser.new_context(viewport={"width": 1440, "height": 900}, offline=True) as context:
        page, seconds = context.new_page(), []
        for step in (
            lambda: (page.goto(address.as_uri(), wait_until="commit"), page.wait_for_function(USABLE)),
            lambda: page.fill("#search", "green across"),
            lambda: page.fill("#threshold", "80"),
        ):
            started = time.perf_counter()
            step()
            page.evaluate(NEXT_FRAME)
            seconds.append(time.perf_counter() - started)
        page.click("#reset")
        assert page.text_content("#count") == f"{samples:,}"
        return seconds


if __name__ == "__main__":
    run_benchmark(main)

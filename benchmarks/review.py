"""Seconds to write the review page of a large run, and until it is usable in headless Chromium."""

import argparse
import shutil
import statistics
import sys
import time
from itertools import cycle, islice
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from detecture.miner import mine
from detecture.miner.runs.shard import shard_path
from detecture.schemas import Run, tables
from detecture.schemas.base import digest_of
from detecture.schemas.parquet import write_rows
from detecture.schemas.run import SAMPLES, SCORES
from detecture.schemas.run_info import Counts
from detecture.schemas.scores import SCORES_SCHEMA

from .measure import DATA, MINER, report, run_benchmark, scratch, timed

USABLE_SECONDS, VISITS, SHARD_SIZE = 2, 3, 100
# The cards, the chosen photo under its outlines, and the terms of its score.
USABLE = """() => document.querySelector(".card") && document.querySelector("#detail table")
    && [...document.querySelectorAll("#detail img, .card:first-child img")].every((image) => image.naturalWidth)"""
NEXT_FRAME = "() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="a described run to repeat; by default one mined from ADE20K")
    parser.add_argument("--samples", type=int, default=14_000, help="as many rejected images come with them")
    arguments = parser.parse_args()
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not chromium or not (arguments.run or DATA.is_dir()):
        sys.exit(f"This needs Chromium on PATH, and --run or the real data in {DATA}.")
    with scratch() as folder:
        small = arguments.run or mine("ade20k", root=DATA / "ade20k", split="val", limit=500, out=folder / "small").run
        run = repeated(Run(small), folder / "large", arguments.samples)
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


def repeated(small: Run, folder: Path, count: int) -> Path:
    """A run of `count` samples and as many rejected images. Each copy has its own digest, and so its own pictures."""
    rows = {row["id"]: row for row in small.scores().to_pylist()}
    annotations, samples = small.annotations.read(), cycle(small.mined_samples())
    rejected = cycle(row for row in rows.values() if not row["accepted"])
    counts = Counts(images=2 * count, read=2 * count, accepted=count, rejected={"low_score": count})
    run = Run.create(folder, small.info.replace(counts=counts))
    for number, start in enumerate(range(0, count, SHARD_SIZE)):
        scores, copies, described = [], [], []
        for index, sample in enumerate(islice(samples, min(SHARD_SIZE, count - start)), start):
            key = {"id": f"{sample.id}_{index}", "digest": digest_of(b"%d" % index)[:32]}
            scores += [rows[sample.id] | key, next(rejected) | {"id": f"rejected_{index}"}]
            copies.append(tables.sample_to_row(sample.replace(**key)))
            described.append(annotations[sample.id].replace(**key))
        write_rows(shard_path(folder, SCORES, number), scores, SCORES_SCHEMA)
        write_rows(shard_path(folder, SAMPLES, number), copies, tables.SAMPLES)
        run.annotations.append(described)
    run.annotations.compact()
    return folder


def visit(browser: Browser, address: Path, samples: int) -> list[float]:
    """Seconds to open the page with an empty cache, to search, and to move the threshold."""
    with browser.new_context(viewport={"width": 1440, "height": 900}, offline=True) as context:
        page, seconds = context.new_page(), []
        for step in (
            lambda: (page.goto(address.as_uri(), wait_until="commit"), page.wait_for_function(USABLE)),
            lambda: page.fill("#search", "green grain"),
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

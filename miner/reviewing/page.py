"""`review`: write a run's static review page."""

from dataclasses import dataclass
from importlib.resources import files
from itertools import chain
from pathlib import Path

from jinja2 import Template
from pydantic_core import to_json

from detecture.data_cards import TERMS
from detecture.miner.support.parallel import map_threads
from detecture.miner.support.progress import progress
from detecture.schemas import DetectureError, Run
from detecture.schemas.files import sole_writer, write_file

from .assets import Assets
from .content import page_data, shown_samples

WEB = files(__package__) / "web"
STYLES = ("base.css", "page.css")
# Joined into one plain script: browsers load no modules from a page that is opened as a file.
SCRIPTS = ("run.js", "decisions.js", "filters.js", "histogram.js", "views.js", "editor.js", "main.js")
MARK = b'<meta name="generator" content="Detecture">'


@dataclass(frozen=True)
class ReviewReport:
    run: Path
    page: Path
    images: int
    samples: int  # shown with their photos, as the near misses are
    near_misses: int
    drawn: int  # the rest of the pictures were there from an earlier call


def page_of(run: Run) -> Path:
    return run.path / "review" / "index.html"


def review(run: str | Path) -> ReviewReport:
    """Write `RUN/review/index.html`, which works offline together with the folder that it is in."""
    opened = Run(run)
    page, samples = page_of(opened), shown_samples(opened)
    if page.exists() and MARK not in page.read_bytes():
        raise DetectureError(f"{page} is not a review page, and stays as it is. Move it away.")
    with sole_writer(page.parent):
        assets = Assets(page.parent / "files")
        data = page_data(opened, samples, assets)
        missing = {id_ for id_, sample in samples.items() if assets.lacks_pictures(sample)}
        if missing:
            _draw(opened, missing, assets)
        html = Template((WEB / "index.html.jinja").read_text("utf-8"), autoescape=True).render(
            name=data["name"],
            info=opened.info,
            terms=TERMS[opened.info.terms],
            style=assets.add(_joined(STYLES), ".css"),
            script=assets.add(_joined(SCRIPTS), ".js"),
            data=to_json(data, inf_nan_mode="null").decode().replace("<", r"\u003c"),  # no text can end its element
        )
        write_file(page, html)
        assets.remove_unused()  # only now: until the page was replaced, the old one needed them
    accepted = sum("picture" in image and not image["reason"] for image in data["images"])
    return ReviewReport(opened.path, page, len(data["images"]), accepted, len(samples) - accepted, len(missing))


def _draw(run: Run, ids: set[str], assets: Assets) -> None:
    samples = (sample for sample in chain(run.mined_samples(), run.near_misses()) if sample.id in ids)
    with progress("Drawing", len(ids)) as advance:
        for _ in map_threads(assets.draw, samples):
            advance(1)


def _joined(names: tuple[str, ...]) -> bytes:
    return b"\n".join((WEB / name).read_bytes() for name in names)

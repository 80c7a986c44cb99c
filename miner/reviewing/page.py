"""`review`: write a run's static review page."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from jinja2 import Template
from pydantic_core import to_json

from detecture.data_cards import TERMS
from detecture.miner.support.parallel import map_threads
from detecture.miner.support.progress import progress
from detecture.schemas import DetectureError, Run
from detecture.schemas.files import sole_writer, write_file

from .assets import Assets
from .content import page_data
from .history import ACCEPTED
from .images import shown_samples
from .rules import rules_for_the_page

WEB = files(__package__) / "web"
STYLES = ("base", "page", "detail")
# Joined into one plain script: browsers load no modules from a page that is opened as a file.
SCRIPTS = ["run", "rules", "merging", "decisions", "saving"]  # what is decided
SCRIPTS += ["filters", "histogram", "photo", "views", "editor", "conflicts", "listing", "main"]  # what is shown
MARK = b'<meta name="generator" content="Detecture">'


@dataclass(frozen=True)
class ReviewReport:
    run: Path
    page: Path
    images: int
    samples: int  # shown with their photos, as the near misses are
    near_misses: int  # with those that were samples at another threshold
    drawn: int  # the rest of the pictures were there from an earlier call


def page_of(run: Run) -> Path:
    return run.path / "review" / "index.html"


def review(run: str | Path) -> ReviewReport:
    """Write `RUN/review/index.html`, which works offline together with the folder that it is in."""
    opened = Run(run)
    page, samples = page_of(opened), {} if opened.score_only else shown_samples(opened)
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
            style=assets.add(_joined(STYLES, ".css"), ".css"),
            script=assets.add(_joined(SCRIPTS, ".js"), ".js"),
            rules=assets.add(b"const rules = %b;" % to_json(rules_for_the_page()), ".js"),
            data=to_json(data, inf_nan_mode="null").decode().replace("<", r"\u003c"),  # no text can end its element
        )
        write_file(page, html)
        assets.remove_unused()  # only now: until the page was replaced, the old one needed them
    held = (image for image in data["images"] if "picture" in image)
    accepted = sum(not image["reason"] or ACCEPTED in image.get("values", ()) for image in held)
    return ReviewReport(opened.path, page, len(data["images"]), accepted, len(samples) - accepted, len(missing))


def _draw(run: Run, ids: set[str], assets: Assets) -> None:
    samples = (sample for sample in run.stored_samples() if sample.id in ids)
    with progress("Drawing", len(ids)) as advance:
        for _ in map_threads(assets.draw, samples):
            advance(1)


def _joined(names: Sequence[str], suffix: str) -> bytes:
    return b"\n".join((WEB / f"{name}{suffix}").read_bytes() for name in names)

"""The manual's examples run, and its links lead somewhere. An example below an HTML comment cannot run here."""

import os
import re
import subprocess
import sys

import pytest

from tests.support import BIN, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?<!-->\n)^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def pages_to_run():
    """Today's pages, and those of the first release whose examples differ from today's: these must keep working."""
    pages = [*sorted((ROOT / "tests/fixtures/v1/manual").iterdir()), *PAGES]
    return [
        page for examples, page in {tuple(EXAMPLE.findall(one.read_text())): one for one in pages}.items() if examples
    ]


@pytest.mark.parametrize("page", pages_to_run(), ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_the_examples_run(page, demo_run):
    environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for language, code in EXAMPLE.findall(page.read_text()):
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings], anchor

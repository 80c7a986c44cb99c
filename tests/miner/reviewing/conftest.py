import shutil
from pathlib import Path

import pytest

from detecture.miner import mine, review
from tests.browsers import chromium_tabs, started_firefox
from tests.support import banded_mask, write_ade20k


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    executable = shutil.which("firefox-esr") or shutil.which("firefox")
    if not executable:
        pytest.skip("Firefox is not on PATH")
    with started_firefox(executable, tmp_path_factory.mktemp("firefox")) as started:
        yield started


@pytest.fixture(params=["chromium", "firefox"])
def visit(request, tmp_path):
    """Opens a run's page, in each browser. No script may fail. Files are saved in ./Downloads."""
    downloads, errors = tmp_path / "Downloads", []
    downloads.mkdir()
    if request.param == "firefox":
        tabs = request.getfixturevalue("firefox").tabs(downloads, errors)
    else:
        tabs = chromium_tabs(request.getfixturevalue("browser"), downloads, errors)
    with tabs as open_tab:

        def visit(run, size=(1366, 650), id_=""):
            tab = open_tab()
            tab.resize(*size)
            tab.address = review(run).page.resolve().as_uri()
            tab.go(tab.address + (id_ and f"#{id_}"))
            return tab

        yield visit
    assert not errors


@pytest.fixture(scope="session")
def mined_bands(tmp_path_factory, no_credentials):
    folder = tmp_path_factory.mktemp("bands")
    root = write_ade20k(folder / "corpus", [banded_mask()] * 4)
    return mine("ade20k", root=root, split="val", out=folder / "run", workers=1).run


@pytest.fixture
def run(mined_bands):
    """Four described samples of three bands each."""
    return Path(shutil.copytree(mined_bands, "runs/ade20k-val"))

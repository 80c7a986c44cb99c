import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from detecture.miner import mine
from tests.claude_server import ClaudeServer
from tests.support import SHARED, banded_mask, write_ade20k

# Read when `datasets` is imported. Without them it reports each load to the Hub, and fills the user's cache.
_datasets_cache = tempfile.TemporaryDirectory()
os.environ.update(HF_UPDATE_DOWNLOAD_COUNTS="0", HF_DATASETS_CACHE=_datasets_cache.name)

# The same examples on every machine, and no verdict that depends on how busy it is.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_credentials():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ANTHROPIC_") or name == "HF_TOKEN"]:
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def own_folders(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DETECTURE_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not (SHARED / "data").is_dir():
        pytest.skip("there is no real data in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def mined_demo(tmp_path_factory, no_credentials):
    return mine("demo", out=tmp_path_factory.mktemp("demo") / "run", workers=1).run


@pytest.fixture
def demo_run(mined_demo, tmp_path):
    """A described run that the test may change."""
    return Path(shutil.copytree(mined_demo, tmp_path / "runs" / "demo-val"))


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    executable = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not executable:
        pytest.skip("Chromium is not on PATH")
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=quiet)


@pytest.fixture
def claude(monkeypatch):
    """A loopback Claude API, which the SDK is pointed at."""
    with ClaudeServer() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
    assert not server.violations


@pytest.fixture
def corpus(tmp_path):
    """Eight acceptable scenes in ADE20K's layout."""
    return write_ade20k(tmp_path / "corpus", [banded_mask()] * 8)

import hashlib
import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from detecture.miner import mine
from detecture.miner.sources import ade20k
from detecture.miner.sources.files import download
from detecture.miner.support.cache import cache_folder
from detecture.schemas import DetectureError
from tests.support import serving


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) if server.ranges else 0
        server.starts.append(start)
        if len(server.starts) > server.replies:
            self.send_error(503)
            return
        self.send_response(206 if server.ranges else 200)
        self.send_header("Content-Length", len(server.content) - start)
        self.end_headers()
        self.wfile.write(server.content[start : start + server.cut_after])


@pytest.fixture
def mirror(corpus, monkeypatch):
    """The official zip's place is taken by a small one on loopback."""
    content = Path(shutil.make_archive("ade", "zip", corpus)).read_bytes()
    with serving(Handler, content=content, ranges=True, cut_after=len(content), replies=99, starts=[]) as server:
        monkeypatch.setattr(ade20k, "URL", f"{server.url}/ade.zip")
        monkeypatch.setattr(ade20k, "SIZE", len(content))
        monkeypatch.setattr(ade20k, "SHA256", hashlib.sha256(content).hexdigest())
        monkeypatch.setattr(download.time, "sleep", lambda seconds: None)
        yield server


def test_with_no_root_the_terms_are_stated_and_the_zip_is_fetched_once(mirror, capsys):
    assert mine("ade20k").counts.accepted == 8
    assert "non-commercial" in capsys.readouterr().err
    assert mine("ade20k", out="again").counts.accepted == 8
    assert mirror.starts == [0]


def test_a_connection_that_keeps_breaking_is_resumed_where_it_broke(mirror):
    mirror.cut_after = 5000
    assert mine("ade20k").counts.accepted == 8
    assert mirror.starts == list(range(0, len(mirror.content), 5000))


@pytest.mark.parametrize("ranges", [True, False])
def test_the_next_command_finishes_a_download_that_failed(mirror, ranges):
    mirror.cut_after, mirror.replies = 5000, 1
    with pytest.raises(DetectureError, match=r"503.*again to resume"):
        mine("ade20k")
    mirror.cut_after, mirror.replies, mirror.ranges = len(mirror.content), 99, ranges
    assert mine("ade20k").counts.accepted == 8
    assert mirror.starts[-1] == (5000 if ranges else 0)


def test_other_content_is_discarded(mirror):
    mirror.content = mirror.content[::-1]
    with pytest.raises(DetectureError, match="wrong checksum"):
        mine("ade20k")
    assert not list(cache_folder().rglob("*.zip*"))

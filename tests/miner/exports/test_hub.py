"""The real Hub client, in a process of its own, against a loopback server."""

import base64
import hashlib
import io
import json
import os
import subprocess
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from detecture.miner import export_hf, mine
from tests.support import BIN, files_in, serving

TOKEN = "hf_not_a_real_token"
THEIRS = "LICENSE", "data/extra-00000-of-00001.parquet"


class Hub(BaseHTTPRequestHandler):
    """One dataset repo, lab/textures. `private` is None until it exists."""

    def do_POST(self):
        hub, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0].removeprefix("/api/datasets/lab/textures")
        status, reply, url = 200, {}, f"{hub.url}/datasets/lab/textures"
        if path.startswith("/storage/"):
            hub.blobs[hashlib.sha256(body).hexdigest()] = body
        elif self.headers.get("Authorization") != f"Bearer {TOKEN}":
            status = 403
        elif path == "/api/repos/create":
            status, reply = 200 if hub.private is None else 409, {"url": url}
            if hub.private is None:
                asked = json.loads(body)
                hub.private = asked.get("private") or asked.get("visibility") == "private"
        elif path == "":
            status, reply = 404 if hub.private is None else 200, {"id": "lab/textures", "private": hub.private}
        elif path.startswith("/tree/"):
            reply = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in hub.files]
        elif path.startswith("/preupload/"):
            names = [file["path"] for file in json.loads(body)["files"]]
            modes = {name: "lfs" if name.endswith(".parquet") else "regular" for name in names}
            reply = {"files": [{"path": name, "uploadMode": modes[name], "shouldIgnore": False} for name in names]}
        elif path.endswith("/info/lfs/objects/batch"):
            upload = {"actions": {"upload": {"href": f"{hub.url}/storage/blob"}}}
            reply = {"objects": [blob | upload for blob in json.loads(body)["objects"]]}
        elif path.startswith("/commit/"):
            self.commit(map(json.loads, body.splitlines()))
            reply = {"commitUrl": f"{url}/commit/1", "commitOid": "1"}
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        if status == 404:
            self.send_header("X-Error-Code", "RepoNotFound")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST

    def commit(self, lines):
        for kind, file in ((line["key"], line["value"]) for line in lines):
            if kind == "file":
                self.server.files[file["path"]] = base64.b64decode(file["content"])
            elif kind == "lfsFile":
                self.server.files[file["path"]] = self.server.blobs[file["oid"]]
            elif kind == "deletedFile":
                del self.server.files[file["path"]]


@pytest.fixture
def hub(demo_run):
    with serving(Hub, private=None, files={}, blobs={}) as server:
        yield server


def push(hub, *options, token=TOKEN):
    settings = {"HF_ENDPOINT": hub.url, "HF_TOKEN": token, "HF_HOME": "hf", "HF_HUB_DISABLE_XET": "1"}
    command = [BIN / "detecture-miner", "export-hf", "--push", "lab/textures", *options]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)


def test_a_new_repo_is_private_and_gets_the_export(hub):
    result = push(hub)
    assert "Uploaded to" in result.stdout, result.stderr
    exported = {name: content for name, content in files_in(Path("exports/texture-demo")).items() if name[0] != "."}
    assert hub.private is True and hub.files == exported
    assert b'load_dataset("lab/textures"' in hub.files["README.md"]


def test_a_public_repo_is_refused_unless_allowed_and_then_keeps_no_stale_shard(hub):
    hub.private, hub.files = False, dict.fromkeys(["data/val-00007.parquet", "data/train-00000.parquet", *THEIRS], b"")
    result = push(hub)
    assert result.returncode == 1 and "is public" in result.stderr and not hub.blobs
    assert push(hub, "--public").returncode == 0
    assert hub.files.keys() == {*THEIRS, "README.md", "classes.json", "detecture.json", "data/val-00000.parquet"}


def test_a_token_that_may_not_write_gets_a_plain_message(hub):
    result = push(hub, token="hf_wrong")
    assert result.returncode == 1 and "hf auth login" in result.stderr and "Traceback" not in result.stderr


def test_a_public_repo_gets_no_photo_of_ade20k_but_may_get_its_labels_and_the_users_terms(hub, corpus):
    hub.private = False
    mine("ade20k", root=corpus, workers=1)
    with (export_hf().out / "README.md").open("a") as card:
        card.write("Our descriptions are under CC BY 4.0.")
    result = push(hub, "--public")
    assert result.returncode == 1 and "terms of ADE20K" in result.stderr and not hub.blobs and not hub.files
    assert push(hub, "--public", "--no-images").returncode == 0
    assert "image" not in pq.read_schema(io.BytesIO(hub.files["data/val-00000.parquet"])).names
    assert hub.files["README.md"].endswith(b"under CC BY 4.0.\n")

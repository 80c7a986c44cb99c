"""First downloads: the real Hub client, in a process of its own, against a loopback server with tiny models."""

import hashlib
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
import transformers as t

from detecture.model.networks.loading import pretrained
from detecture.schemas import DetectureError
from tests.model import tiny
from tests.support import serving

COMMIT = "c0ffee" * 6 + "0000"
CACHED = {
    "empty": [],
    "config": ["config.json"],
    "cut": ["config.json", "tokenizer_config.json", "processor_config.json"],
}
LOADING = """
import json, sys, transformers as t
from detecture.model.networks.loading import fetched, pretrained
from detecture.schemas import DetectureError

def load(name, model, reader):
    try:
        pretrained(t.AutoConfig, name)
        read = reader and pretrained(getattr(t, reader), name)
        size = pretrained(getattr(t, model), name).num_parameters()
        words = getattr(read, "tokenizer", read)
        chats = bool(getattr(read, "chat_template", None))
        return [size, words and len(words), chats, fetched(name, "config.json").name]
    except DetectureError as error:
        return str(error)

print(json.dumps({job[0]: load(*job) for job in json.loads(sys.argv[1])}))
"""


class Hub(BaseHTTPRequestHandler):
    """Serves the folder of each family as ANYONE/FAMILY. The owner `down` is out of reach."""

    def do_GET(self):
        owner, family, *rest = self.path.partition("?")[0].removeprefix("/api/models").split("/")[1:]
        self.server.requests.append(self.path)
        files = {path.name: path.read_bytes() for path in self.server.folders[family].iterdir()}
        status, headers, content = 200, {"X-Repo-Commit": COMMIT}, b""
        if owner == "down":
            status, headers = 400, {}
        elif rest[:1] == ["tree"] and len(rest) == 2:
            listing = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
            content = json.dumps(listing).encode()
        elif self.path.startswith("/api/") and rest[:1] != ["tree"]:
            content = json.dumps({"id": f"{owner}/{family}", "sha": COMMIT}).encode()
        elif content := files.get(rest[-1], b""):
            headers["ETag"] = hashlib.sha1(content).hexdigest()
        else:
            status, headers["X-Error-Code"] = 404, "EntryNotFound"
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def fill_cache(name, folder, files):
    """As an interrupted download, or another program, leaves it."""
    repo = Path("hub", f"models--{name.replace('/', '--')}")
    for file in (file for file in files if (folder / file).exists()):
        for path, content in (
            (f"snapshots/{COMMIT}/{file}", (folder / file).read_bytes()),
            ("refs/main", COMMIT.encode()),
        ):
            (repo / path).parent.mkdir(parents=True, exist_ok=True)
            (repo / path).write_bytes(content)


def test_every_family_loads_whole_whatever_part_of_it_was_cached(tiny_models, tmp_path):
    families = {
        "qwen": (tiny_models["vlm"], "AutoModelForImageTextToText", "AutoProcessor"),
        "smolvlm": (tiny.save_smolvlm(tmp_path / "smolvlm"), "AutoModelForImageTextToText", "AutoProcessor"),
        "sam3": (tiny_models["sam"], "Sam3Model", "AutoTokenizer"),
        "clip": (tiny.save_clip(tmp_path / "clip"), "AutoModel", "AutoTokenizer"),
        "siglip": (tiny.save_siglip(tmp_path / "siglip"), "AutoModel", "PreTrainedTokenizerFast"),
        "dino": (tiny.save_dino(tmp_path / "dino"), "AutoModel", None),
    }
    jobs, expected = [], {}
    for family, (folder, model, reader) in families.items():
        read = reader and getattr(t, reader).from_pretrained(folder)
        words = read and len(getattr(read, "tokenizer", read))
        size = getattr(t, model).from_pretrained(folder).num_parameters()
        for state, files in CACHED.items():
            fill_cache(f"{state}/{family}", folder, files)
            jobs.append([f"{state}/{family}", model, reader])
            expected[f"{state}/{family}"] = [size, words, reader == "AutoProcessor", "config.json"]
    fill_cache("down/clip", families["clip"][0], ["config.json", "model.safetensors"])
    fill_cache("whole/dino", families["dino"][0], ["config.json", "model.safetensors"])
    jobs.insert(0, ["whole/dino", "AutoModel", None])
    expected["whole/dino"] = expected["empty/dino"]

    with serving(Hub, folders={name: family[0] for name, family in families.items()}, requests=[]) as hub:
        settings = {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
        }
        again = [["down/clip", "AutoModel", "AutoTokenizer"], *jobs]
        command = [sys.executable, "-c", LOADING, json.dumps(jobs + again)]
        loaded = json.loads(subprocess.check_output(command, env=os.environ | settings))
    assert "down/clip lacks its tokenizer's files" in loaded.pop("down/clip")
    assert loaded == expected
    assert "down/clip" in hub.requests[-1]  # the second loading of the others asked nothing
    assert not [path for path in hub.requests if "whole/" in path]


def test_a_folder_without_its_tokenizer_is_refused(tmp_path):
    for path in tiny.save_clip(tmp_path / "clip").glob("token*"):
        path.unlink()
    with pytest.raises(DetectureError, match="lacks its tokenizer's files"):
        pretrained(t.AutoTokenizer, tmp_path / "clip")

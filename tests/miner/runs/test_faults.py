"""Kills at random moments and a disk that fills, for each command that writes."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from detecture.miner import augment, export, export_hf, mine
from detecture.schemas import DetectureError
from tests.support import BIN, FORKS, PERSON, SKY, banded_mask, contents_of, files_in, write_ade20k


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A corpus of four shards, and a small run of it."""
    folder = tmp_path_factory.mktemp("sources")
    masks = [banded_mask((SKY, PERSON) if number % 8 else (SKY, 5, 10), (45, 60)) for number in range(900)]
    write_ade20k(folder / "corpus", masks)
    mine("ade20k", root=folder / "corpus", out=folder / "run", limit=400, workers=1)
    return folder


def jobs(sources):
    """Each job as a function with its arguments, and how its result is read."""
    corpus, run = sources / "corpus", sources / "run"
    return {
        "mine": (mine, ["ade20k"], {"root": corpus, "annotator": "measured", "workers": 2}, contents_of),
        "augment": (
            augment,
            [run, corpus / "images"],
            {"strengths": [1], "annotator": "measured", "workers": 2},
            contents_of,
        ),
        "export-hf": (export_hf, [run], {}, files_in),
        "export": (export, [run, "metadata-json"], {}, files_in),
    }


@pytest.mark.parametrize("name", ["mine", "augment", "export-hf", "export"])
def test_after_kills_the_same_call_gives_the_same_contents(sources, name):
    job, arguments, options, read = jobs(sources)[name]
    whole, out = Path("whole/out").resolve(), Path("killed/out").resolve()
    job(*arguments, **options | ({"workers": 1} if "workers" in options else {}), out=whole)

    dice, kills = random.Random(0), 0
    for files_to_see in (1, 1, 2, 2, 3, 3, 5, 8):
        before = paths_in(out.parent)
        process = FORKS.Process(target=job, args=arguments, kwargs=options | {"out": out})
        process.start()
        while process.is_alive() and len(paths_in(out.parent) - before) < files_to_see:
            time.sleep(0.001)
        time.sleep(dice.uniform(0, 0.005))
        process.kill()
        process.join()
        kills += process.exitcode == -signal.SIGKILL
        if read is files_in:
            assert not out.exists() or read(out) == read(whole)
        else:
            with suppress(DetectureError):  # an unfinished run says so
                assert read(out)[:2] == read(whole)[:2]

    job(*arguments, **options, out=out)
    assert kills >= 3 and read(out) == read(whole)
    assert os.listdir(out.parent) == ["out"] and not list(out.rglob("*partial"))


def test_a_shard_that_was_killed_before_its_scores_keeps_its_images(sources):
    shutil.copytree(sources / "run", "run")
    Path("run/scores/000000.parquet").unlink()
    mine("ade20k", out="run", limit=400, workers=1)
    assert contents_of("run") == contents_of(sources / "run")


def paths_in(folder):
    return {Path(place, name) for place, folders, files in os.walk(folder) for name in folders + files}


def test_workers_end_with_a_killed_parent(sources):
    command = [BIN / "detecture-miner", "mine", "ade20k", "--root", sources / "corpus", "--workers", "2"]
    with psutil.Popen(command, stderr=subprocess.DEVNULL) as process:
        while len(workers := process.children()) < 2:
            assert process.poll() is None
        process.kill()
    deadline = time.monotonic() + 20
    while any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers):
        assert time.monotonic() < deadline


@pytest.mark.parametrize("workers", [1, 2])
def test_ctrl_c_does_not_wait_for_a_shard_that_never_ends(sources, workers):
    code = """import pathlib, signal, threading; from detecture.miner.runs import corpus_maker
from detecture.cli.miner import app
def forever(*_):
    threading.Thread(target=threading.Event().wait).start(); pathlib.Path("busy").touch(); threading.Event().wait()
corpus_maker._header = forever; signal.signal(signal.SIGINT, signal.default_int_handler); app()"""
    command = [sys.executable, "-c", code, "mine", "ade20k", "--root", sources / "corpus", "--workers", str(workers)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        while not Path("busy").exists():
            assert process.poll() is None
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        assert "Interrupted" in process.communicate(timeout=60)[1] and process.returncode == 130


@pytest.mark.parametrize("command", [["mine", "demo"], ["export-hf"], ["export", "runs/demo-val", "--format", "coco"]])
def test_a_full_disk_gets_a_plain_message_and_the_same_command_then_finishes(demo_run, command):
    def run(limit):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        words = [BIN / "detecture-miner", *command, "--out", "out"]
        return subprocess.run(words, preexec_fn=limit_files, capture_output=True, text=True)

    failed = run(20_000)
    assert failed.returncode == 1 and "File too large" in failed.stderr and "Traceback" not in failed.stderr
    assert run(resource.RLIM_INFINITY).returncode == 0
    assert command[0] != "mine" or contents_of("out") == contents_of(demo_run)

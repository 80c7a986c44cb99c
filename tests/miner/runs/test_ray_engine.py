import json
import os
import subprocess
import time

import psutil
import pytest

from detecture.miner import mine
from detecture.miner.runs.ray_engine import private_cluster_environment
from tests.support import BIN, PERSON, SKY, banded_mask, contents_of, run_miner, write_ade20k


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    masks = [banded_mask((SKY, PERSON) if number % 8 else (SKY, 5, 10), (45, 60)) for number in range(1100)]
    return write_ade20k(tmp_path_factory.mktemp("corpus"), masks)


@pytest.fixture
def local_rows(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # where Ray keeps a token
    return contents_of(mine("ade20k", root=corpus, out="local", workers=1).run)


def on_ray(corpus, *options):
    return [BIN / "detecture-miner", "mine", "ade20k", "--root", corpus, "--out", "ray", "--engine", "ray", *options]


def busy_workers():
    ours = psutil.Process().children(recursive=True)
    return [one for one in psutil.process_iter(["cmdline", "ppid"]) if "ray::_process" in str(one.info) and one in ours]


def test_a_local_cluster_gives_the_same_rows(corpus, local_rows):
    subprocess.run(on_ray(corpus, "--workers", "1"), check=True)
    assert contents_of("ray") == local_rows


def test_two_nodes_give_the_same_rows_after_a_worker_is_killed(corpus, local_rows, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    with private_cluster_environment():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, include_dashboard=False, object_store_memory=100 << 20)
            address, nodes = cluster.address, set()
            with subprocess.Popen(
                on_ray(corpus, "--ray-address", address, "--json"), stdout=subprocess.PIPE
            ) as process:
                while not (workers := busy_workers()):
                    assert process.poll() is None
                workers[0].kill()
                while process.poll() is None:
                    nodes |= {worker.info["ppid"] for worker in busy_workers()}
                    time.sleep(0.05)
                summary = json.load(process.stdout)
        finally:
            cluster.shutdown()
    assert address.startswith("127.0.0.1:") and summary["counts"]["read"] == 1100 and len(nodes) == 2
    assert contents_of("ray") == local_rows


def test_an_address_where_nothing_listens_is_an_error_at_once(corpus):
    with private_cluster_environment():
        closed = os.environ["http_proxy"].removeprefix("http://")
        result = run_miner(*on_ray(corpus, "--ray-address", closed)[1:])
    assert result.exit_code == 1 and "cannot be reached" in result.stderr

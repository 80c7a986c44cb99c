"""What the tests of training share."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from safetensors.torch import load_file

IN_FLOAT32 = """import torch; from detecture.cli.model import app
torch.cpu._is_avx512_bf16_supported = lambda: False; app()"""


def weights(out):
    return load_file(Path(out, "checkpoint", "weights.safetensors"))


def train_in_two_processes(*arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    command = [sys.executable, "-c", IN_FLOAT32, "train", "--device=cpu", *arguments]
    ranks = [os.environ | group | {"RANK": rank, "LOCAL_RANK": rank, "GLOO_SOCKET_IFNAME": "lo"} for rank in "01"]
    for process in [subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) for env in ranks]:
        said = process.communicate(timeout=200)[1]
        assert process.returncode == 0 and "leaked" not in said, said

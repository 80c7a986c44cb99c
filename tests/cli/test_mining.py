import json
import shlex

import pytest

from tests.support import PERSON, SKY, banded_mask, run_miner, write_ade20k


def test_the_summary_counts_by_reason_and_its_next_commands_work(corpus):
    next(corpus.rglob("*.png")).write_bytes(b"")
    result = run_miner("mine", "ade20k", "--root", corpus, "--out", "my run")

    words = " ".join(result.stdout.split())
    assert result.exit_code == 0 and "Annotator: measured" in result.stderr
    assert "read 7 of 8 images accepted 7 rejected 1 1 unreadable_mask" in words and " 7 ####" in words
    assert run_miner(*shlex.split(result.stdout.splitlines()[-1])[1:]).exit_code == 0


def test_json_is_alone_on_standard_output(corpus):
    assert json.loads(run_miner("mine", "ade20k", "--root", corpus, "--json").stdout)["counts"]["accepted"] == 8
    assert json.loads(run_miner("explain", "runs/ade20k-val", "ADE_val_00000001", "--json").stdout)["row"]["accepted"]
    assert json.loads(run_miner("export-hf", "--json").stdout)["splits"] == {"val": 8}


def test_no_accepted_image_is_said_plainly_and_explained(tmp_path):
    result = run_miner("mine", "ade20k", "--root", write_ade20k(tmp_path / "people", [banded_mask((SKY, PERSON))]))
    assert result.exit_code == 0 and "No image was accepted" in result.stdout
    assert "largest penalty is objects" in run_miner(*shlex.split(result.stdout.splitlines()[-1])[1:]).stdout


def test_a_file_name_cannot_steer_the_terminal(corpus):
    (corpus / "images" / "validation" / "\x1b[2Jx.jpg").write_bytes(b"")
    output = run_miner("mine", "ade20k", "--root", corpus).stdout
    assert "\\x1b[2Jx.jpg" in output and "\x1b" not in output


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("mine ade", "Choose one of ade20k"),
        ("mine demo --recipe missing.toml", "neither a file nor"),
        ("mine demo --out runs/demo-val/run.json/below", "Not a directory"),
        ("mine demo --max-cost -1", "--max-cost"),
        ("explain runs/demo-val 7", "Its ids look like demo_val_007"),
        ("annotate runs", "not a Detecture run"),
        ("annotate runs/demo-val --annotator claude --replace", "ANTHROPIC_API_KEY is not set"),
        ("augment runs/demo-val --textures nowhere", "does not exist"),
        ("export-hf --public", "goes with --push"),
    ],
)
def test_a_mistake_gets_a_line_that_names_it(demo_run, command, cause):
    result = run_miner(*command.split())
    assert result.exit_code == 1 and cause in result.stderr.splitlines()[-1]

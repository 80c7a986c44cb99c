from pathlib import Path

import pytest

from tests.model.fakes import run_detecture, write_two_textures


@pytest.fixture(autouse=True)
def pairs(own_folders):
    write_two_textures(Path("pairs"), 8)


def test_the_summary_has_the_baseline_the_half_and_the_page():
    lines = run_detecture(
        "evaluate", "pairs", "--predictions", "pairs/labels", "--half", "held-out"
    ).stdout.splitlines()
    assert "4 images" in lines[0] and "held-out half" in lines[0] and "one region" in lines[2]
    assert lines[3].split()[:2] + lines[3].split()[4::3] == ["pIoU", "1.000", "0.250", "0.750"]
    assert Path(lines[-1].split()[-1]).is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone", "gone does not exist"),
        ("pairs/images", "has no folder called masks"),
        ("pairs --limit 0", "--limit must be"),
        ("pairs --split val", "--split chooses"),
        ("pairs --setting a=1", "goes with a COCO file"),
        ("pairs --mode exact --detail 1", "--mode blind only"),
        ("pairs --predictions gone", "gone does not exist"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(arguments, message):
    result = run_detecture("evaluate", *arguments.split())
    assert (result.exit_code, message in result.stderr, Path("evaluations").exists()) == (1, True, False)
